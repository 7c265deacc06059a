package servers

import (
	"fmt"
	"slices"
	"strings"
)

// A Listener is one way to connect to a broker.
type Listener string

// All but Plain need the Secure option. Both SASL listeners take PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512.
const (
	Plain     Listener = "PLAINTEXT"
	TLS       Listener = "SSL"
	MutualTLS Listener = "MUTUAL"
	SASL      Listener = "SASL_PLAINTEXT"
	SASLOnTLS Listener = "SASL_SSL"

	internal   Listener = "INTERNAL"
	controller Listener = "CONTROLLER"
)

// The account that the SASL listeners know.
const (
	KafkaUser     = "rulecast"
	KafkaPassword = "only-for-tests"
)

func (k *Kafka) listeners() []Listener {
	if k.options.Secure {
		return []Listener{controller, internal, Plain, TLS, MutualTLS, SASL, SASLOnTLS}
	}
	return []Listener{controller, internal, Plain}
}

func (b *Broker) properties() []string {
	k := b.cluster
	var bound, advertised, voters []string
	for _, listener := range k.listeners() {
		bound = append(bound, fmt.Sprintf("%s://%s", listener, b.addrs[listener]))
		advertised = append(advertised, fmt.Sprintf("%s://%s", listener, b.advertised(listener)))
	}
	for _, peer := range k.Brokers {
		voters = append(voters, fmt.Sprintf("%d@%s", peer.ID, peer.addrs[controller]))
	}
	replicas, majority := len(k.Brokers), len(k.Brokers)/2+1

	node := []string{
		"process.roles=broker,controller",
		fmt.Sprint("node.id=", b.ID),
		"log.dirs=" + k.workspace.Path(b.name()),
		"listeners=" + strings.Join(bound, ","),
		"advertised.listeners=" + strings.Join(advertised, ","),
		"controller.quorum.voters=" + strings.Join(voters, ","),
		"controller.listener.names=CONTROLLER",
		"inter.broker.listener.name=INTERNAL",
		"listener.security.protocol.map=CONTROLLER:PLAINTEXT,INTERNAL:PLAINTEXT,PLAINTEXT:PLAINTEXT," +
			"SSL:SSL,MUTUAL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT,SASL_SSL:SASL_SSL",
		fmt.Sprint("default.replication.factor=", replicas),
		fmt.Sprint("offsets.topic.replication.factor=", replicas),
		fmt.Sprint("transaction.state.log.replication.factor=", replicas),
		fmt.Sprint("min.insync.replicas=", majority),
		fmt.Sprint("transaction.state.log.min.isr=", majority),
	}
	return slices.Concat(node, quickProperties, k.securityProperties(), k.options.Properties)
}

// quickProperties shorten the waits of a small cluster. Limits that a client could break stay as they are.
var quickProperties = []string{
	"offsets.topic.num.partitions=3",
	"transaction.state.log.num.partitions=3",
	"group.initial.rebalance.delay.ms=0",
	"transaction.abort.timed.out.transaction.cleanup.interval.ms=1000",
	"broker.heartbeat.interval.ms=500",
	"broker.session.timeout.ms=5000",
	"log.cleaner.dedupe.buffer.size=8388608",
	"log.cleaner.backoff.ms=500",
}

func (k *Kafka) securityProperties() []string {
	if !k.options.Secure {
		return nil
	}
	properties := []string{
		"ssl.keystore.type=PEM", "ssl.keystore.location=" + k.Certificates.keyAndCert,
		"ssl.truststore.type=PEM", "ssl.truststore.location=" + k.Certificates.CA,
		"listener.name.mutual.ssl.client.auth=required",
		"sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
	}
	const (
		plain = `org.apache.kafka.common.security.plain.PlainLoginModule required user_` + KafkaUser + `="` + KafkaPassword + `";`
		scram = `org.apache.kafka.common.security.scram.ScramLoginModule required;`
	)
	for _, listener := range []Listener{SASL, SASLOnTLS} {
		prefix := "listener.name." + strings.ToLower(string(listener))
		properties = append(properties,
			prefix+".plain.sasl.jaas.config="+plain,
			prefix+".scram-sha-256.sasl.jaas.config="+scram,
			prefix+".scram-sha-512.sasl.jaas.config="+scram)
	}
	return properties
}
