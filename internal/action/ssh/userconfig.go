package ssh

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/kevinburke/ssh_config"

	"github.com/baram-project/baram/internal/action"
	"github.com/baram-project/baram/internal/tasklog"
)

// plainName is a host's or a user's name that means nothing to a shell, and is no option.
var plainName = regexp.MustCompile(`^[\w.:@][\w.:@-]*$`)

// readUserConfig takes from ~/.ssh/config the two things that the provider does: ProxyCommand and IdentityFile.
func (t *target) readUserConfig(log action.Log) error {
	path := filepath.Join(t.Home, ".ssh", "config")
	text, err := os.ReadFile(path)
	if os.IsNotExist(err) {
		return nil
	}
	var config *ssh_config.Config
	if err == nil {
		config, err = ssh_config.DecodeBytes(text)
	}
	if err != nil {
		log.Note(tasklog.Warning, fmt.Sprintf("going on without %s: %v", path, err))
		return nil
	}
	get := func(key string) string {
		value, _ := config.Get(t.Host, key)
		return value
	}
	host := cmp.Or(strings.ReplaceAll(get("HostName"), "%h", t.Host), t.Host)
	port, user := cmp.Or(get("Port"), strconv.Itoa(t.Port)), cmp.Or(get("User"), t.User)
	tokens := strings.NewReplacer("%%", "%", "%h", host, "%n", t.Host, "%p", port, "%r", user, "%d", t.Home)

	if proxy := get("ProxyCommand"); t.ProxyCommand == "" && proxy != "" && !strings.EqualFold(proxy, "none") {
		// remote_host is a template, so it may come from a run's conf.
		if !plainName.MatchString(t.Host) || strings.Contains(proxy, "%r") && !plainName.MatchString(user) {
			return fmt.Errorf("the host %q or the user %q has characters that cannot go into the ProxyCommand of %s", t.Host, user, path)
		}
		t.ProxyCommand = tokens.Replace(proxy)
	}
	if file := get("IdentityFile"); file != "" && t.Password == "" && t.KeyFile == "" && t.PrivateKey == "" {
		file = tokens.Replace(strings.Trim(file, `"`))
		if rest, ok := strings.CutPrefix(file, "~/"); ok {
			file = filepath.Join(t.Home, rest)
		}
		t.KeyFile = file
	}
	return nil
}
