package servers

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/IBM/sarama"
	"golang.org/x/sync/errgroup"
)

const kafkaVersion = "4.1.1"

// KafkaOptions change a cluster from one broker with plain listeners.
type KafkaOptions struct {
	Brokers    int      // zero: one
	Secure     bool     // also serve the other kinds of Listener
	Proxied    bool     // clients reach each broker's Plain listener through its Proxy
	Tuned      bool     // a JVM for throughput, not for a quick start
	Properties []string // "name=value"; they win over the launcher's
}

// Kafka is a private Apache Kafka cluster in KRaft mode. Each node is broker and controller, and
// topics have a replica on each.
type Kafka struct {
	Brokers      []*Broker     // by node id, which starts at 0
	Certificates *Certificates // nil without the Secure option

	options   KafkaOptions
	java      string
	classPath string
	workspace *Workspace
}

// A Broker is one node of the cluster.
type Broker struct {
	// Process is the node's latest run. After its Stop or Kill, Start makes the next.
	*Process

	ID    int
	Proxy *Proxy // nil without the Proxied option

	cluster *Kafka
	addrs   map[Listener]netip.AddrPort
}

// StartKafka installs Kafka if need be, and returns once every broker serves clients.
func StartKafka(ctx context.Context, options KafkaOptions) (_ *Kafka, err error) {
	k := &Kafka{options: options}
	if k.java, err = FindJDKTool("java"); err != nil {
		return nil, err
	}
	k.classPath, err = FromMaven(ctx, "kafka-"+kafkaVersion,
		"org.apache.kafka:kafka_2.13:"+kafkaVersion, "org.apache.kafka:kafka-tools:"+kafkaVersion, "org.slf4j:slf4j-simple:1.7.36")
	if err != nil {
		return nil, err
	}
	if k.workspace, err = NewWorkspace("kafka"); err != nil {
		return nil, err
	}
	if err := k.start(ctx); err != nil {
		return nil, errors.Join(err, k.Close())
	}
	return k, nil
}

// FindJDKTool returns the path of java or javac.
func FindJDKTool(name string) (string, error) {
	return findTool("install Java 17 or later (Debian: apt-get install default-jdk-headless)", name)
}

func (k *Kafka) start(ctx context.Context) (err error) {
	if k.options.Secure {
		if k.Certificates, err = NewCertificates(k.workspace.Dir); err != nil {
			return err
		}
	}
	for range max(1, k.options.Brokers) {
		if err := k.addBroker(); err != nil {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, b := range k.Brokers {
		group.Go(func() error {
			if err := b.format(ctx); err != nil {
				return err
			}
			return b.Start(ctx)
		})
	}
	return group.Wait()
}

func (k *Kafka) addBroker() (err error) {
	b := &Broker{ID: len(k.Brokers), cluster: k, addrs: map[Listener]netip.AddrPort{}}
	k.Brokers = append(k.Brokers, b)
	for _, listener := range k.listeners() {
		if b.addrs[listener], err = FreeAddr(); err != nil {
			return err
		}
	}
	if k.options.Proxied {
		b.Proxy, err = StartProxy(b.addrs[Plain].String())
	}
	return err
}

// Addrs are the brokers' addresses for one kind of client.
func (k *Kafka) Addrs(listener Listener) []string {
	addrs := make([]string, len(k.Brokers))
	for i, b := range k.Brokers {
		addrs[i] = b.advertised(listener)
	}
	return addrs
}

// Bootstrap is the Plain addresses, as --brokers takes them.
func (k *Kafka) Bootstrap() string { return strings.Join(k.Addrs(Plain), ",") }

// Close kills the brokers and removes their data.
func (k *Kafka) Close() error {
	err := k.workspace.Close()
	for _, b := range k.Brokers {
		if b.Proxy != nil {
			err = errors.Join(err, b.Proxy.Close())
		}
	}
	return err
}

// Tool prepares a main class of Kafka's, such as org.apache.kafka.tools.TopicCommand.
func (k *Kafka) Tool(ctx context.Context, class string, args ...string) *exec.Cmd {
	return k.jvm(ctx, quickJVM, class, args...)
}

var (
	quickJVM = []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx768m", "-Xmn128m"}
	tunedJVM = []string{"-XX:+UseParallelGC", "-Xms1g", "-Xmx1g"}
)

func (k *Kafka) jvm(ctx context.Context, tuning []string, class string, args ...string) *exec.Cmd {
	common := []string{
		"-XX:-UsePerfData", "-Djava.net.preferIPv4Stack=true", "-Djava.io.tmpdir=" + k.workspace.Dir,
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", k.classPath, class,
	}
	return exec.CommandContext(ctx, k.java, slices.Concat(tuning, common, args)...)
}

func (b *Broker) name() string { return fmt.Sprint("broker-", b.ID) }

func (b *Broker) configFile() string { return b.cluster.workspace.Path(b.name() + ".properties") }

func (b *Broker) advertised(listener Listener) string {
	if listener == Plain && b.Proxy != nil {
		return b.Proxy.Addr
	}
	return b.addrs[listener].String()
}

func (b *Broker) format(ctx context.Context) error {
	k := b.cluster
	if err := os.WriteFile(b.configFile(), []byte(strings.Join(b.properties(), "\n")), 0o600); err != nil {
		return err
	}
	// A cluster id is 16 bytes in base64, and must be the same on each node.
	clusterID := fmt.Sprintf("rulecast%013dA", k.Brokers[0].addrs[Plain].Port())
	args := []string{"format", "--config", b.configFile(), "--cluster-id", clusterID}
	if k.options.Secure {
		for _, mechanism := range []string{sarama.SASLTypeSCRAMSHA256, sarama.SASLTypeSCRAMSHA512} {
			args = append(args, "--add-scram", fmt.Sprintf("%s=[name=%s,password=%s]", mechanism, KafkaUser, KafkaPassword))
		}
	}
	return run(k.Tool(ctx, "kafka.tools.StorageTool", args...))
}

// Start runs a stopped or killed broker again, with the same addresses and data.
func (b *Broker) Start(ctx context.Context) (err error) {
	k, tuning := b.cluster, quickJVM
	if k.options.Tuned {
		tuning = tunedJVM
	}
	if b.Process, err = k.workspace.Start(b.name(), k.jvm(context.WithoutCancel(ctx), tuning, "kafka.Kafka", b.configFile())); err != nil {
		return err
	}
	return b.Await(ctx, b.serving)
}

// serving succeeds once the broker lists itself, which it does when the controller has let it in.
func (b *Broker) serving(context.Context) error {
	conn := sarama.NewBroker(b.addrs[internal].String())
	config := sarama.NewConfig()
	if err := conn.Open(config); err != nil {
		return err
	}
	defer conn.Close()
	metadata, err := conn.GetMetadata(sarama.NewMetadataRequest(config.Version, nil))
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(metadata.Brokers, func(peer *sarama.Broker) bool { return int(peer.ID()) == b.ID }) {
		return errors.New("not yet in the cluster")
	}
	return nil
}
