package ssh

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// chooseAlgorithms offers the weak ones last, for the old hosts that the provider reaches too.
// The types of the host keys that we expect come first, or a host with several might show another.
func (t *target) chooseAlgorithms(config *ssh.ClientConfig, expected []ssh.PublicKey) error {
	strong, weak := ssh.SupportedAlgorithms(), ssh.InsecureAlgorithms()
	ciphers := slices.DeleteFunc(slices.Concat(strong.Ciphers, weak.Ciphers), func(name string) bool {
		return strings.HasPrefix(name, "arcfour")
	})
	if len(t.Ciphers) > 0 {
		known := ciphers
		ciphers = slices.DeleteFunc(slices.Clone(t.Ciphers), func(name string) bool { return !slices.Contains(known, name) })
		if len(ciphers) == 0 {
			return fmt.Errorf("the built-in SSH client has none of the ciphers %q. Choose from %q, or install apache-airflow-providers-ssh",
				t.Ciphers, known)
		}
	}

	var first, rest []string
	for _, name := range slices.Concat(strong.HostKeys, weak.HostKeys) {
		switch {
		case strings.Contains(name, "-cert-"):
		case slices.ContainsFunc(expected, func(key ssh.PublicKey) bool { return slices.Contains(algorithmsOf(key), name) }):
			first = append(first, name)
		default:
			rest = append(rest, name)
		}
	}

	for _, choice := range []struct {
		group string
		names []string
		to    *[]string
	}{
		{"ciphers", ciphers, &config.Ciphers},
		{"kex", slices.Concat(strong.KeyExchanges, weak.KeyExchanges), &config.KeyExchanges},
		{"macs", slices.Concat(strong.MACs, weak.MACs), &config.MACs},
		{"keys", append(first, rest...), &config.HostKeyAlgorithms},
	} {
		// To the library an empty list would mean its defaults.
		if *choice.to = t.enabled(choice.group, choice.names); len(*choice.to) == 0 {
			return fmt.Errorf("disabled_algorithms leaves none of the %q. Take one out of that list", choice.group)
		}
	}
	return nil
}

func (t *target) enabled(group string, names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(t.Disabled[group], name) })
}

// algorithmsOf lists the ways in which a key can sign, the best first.
func algorithmsOf(key ssh.PublicKey) []string {
	if key.Type() == ssh.KeyAlgoRSA {
		return []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA}
	}
	return []string{key.Type()}
}
