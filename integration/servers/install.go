package servers

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// cached returns the cache's directory called name, which fill makes the first time. Of several
// processes one fills and the others wait, and a directory that exists is complete.
func cached(name string, fill func(dir string) error) (string, error) {
	root, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, "rulecast", name)
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return "", err
	}
	lock, err := os.Create(dir + ".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}

	slog.Info("installing, on first use only", "into", dir)
	partial := dir + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return "", err
	}
	if err := fill(partial); err != nil {
		return "", errors.Join(fmt.Errorf("install %s: %w", name, err), os.RemoveAll(partial))
	}
	return dir, os.Rename(partial, dir)
}

// Output runs cmd and returns what it printed, which is also part of any error.
func Output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, out)
	}
	return string(out), nil
}

func run(cmd *exec.Cmd) error {
	_, err := Output(cmd)
	return err
}

// findTool returns the first of names that is on PATH; advice says how to get one.
func findTool(advice string, names ...string) (string, error) {
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("no %s on PATH: %s", strings.Join(names, " or "), advice)
}

// FromConda installs conda-forge packages into the cache, and returns their prefix.
func FromConda(ctx context.Context, name string, args ...string) (string, error) {
	return cached(name, func(dir string) error {
		conda, err := findTool("install one of them", "micromamba", "mamba", "conda")
		if err != nil {
			return err
		}
		create := []string{"create", "--quiet", "--yes", "--prefix", dir, "--override-channels", "--channel", "conda-forge"}
		return run(exec.CommandContext(ctx, conda, append(create, args...)...))
	})
}

// fromDebian unpacks packages into the cache, which needs no root, and returns what stands for "/".
// The first also brings those of its dependencies that the system lacks.
func fromDebian(ctx context.Context, name string, packages ...string) (string, error) {
	return cached(name, func(dir string) error {
		apt, err := findTool("Debian's packages need Debian or Ubuntu", "apt-get")
		if err != nil {
			return err
		}
		plan, err := Output(exec.CommandContext(ctx, apt, "install", "--simulate", "--no-install-recommends", packages[0]))
		if err != nil {
			return fmt.Errorf("%w(does apt-get update help?)", err)
		}
		for line := range strings.Lines(plan) {
			if words := strings.Fields(line); len(words) > 1 && words[0] == "Inst" {
				packages = append(packages, words[1])
			}
		}
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
		const script = `apt-get download "$@" && for deb in *.deb; do dpkg-deb --extract "$deb" . && rm "$deb" || exit; done`
		unpack := exec.CommandContext(ctx, "sh", append([]string{"-c", script, "sh"}, packages...)...)
		unpack.Dir = dir
		return run(unpack)
	})
}

// FromMaven copies artifacts (group:artifact:version) and all that they need at run time into the
// cache, and returns a Java class path for them.
func FromMaven(ctx context.Context, name string, artifacts ...string) (string, error) {
	dir, err := cached(name, func(dir string) error {
		mvn, err := findTool("install Maven (Debian: apt-get install maven)", "mvn")
		if err != nil {
			return err
		}
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
		pom := filepath.Join(dir, "pom.xml")
		if err := os.WriteFile(pom, []byte(pomFor(artifacts)), 0o600); err != nil {
			return err
		}
		return run(exec.CommandContext(ctx, mvn, "--quiet", "--batch-mode", "--file", pom,
			"org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies",
			"-DincludeScope=runtime", "-DoutputDirectory="+dir))
	})
	return filepath.Join(dir, "*"), err
}

func pomFor(artifacts []string) string {
	var pom strings.Builder
	pom.WriteString("<project><modelVersion>4.0.0</modelVersion><packaging>pom</packaging>\n" +
		"<groupId>rulecast</groupId><artifactId>jars</artifactId><version>1</version><dependencies>\n")
	for _, artifact := range artifacts {
		part := strings.Split(artifact, ":")
		fmt.Fprintf(&pom, "<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></dependency>\n",
			part[0], part[1], part[2])
	}
	pom.WriteString("</dependencies></project>\n")
	return pom.String()
}
