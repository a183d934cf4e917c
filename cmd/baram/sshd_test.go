//go:build integration

package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
)

const (
	sshPassword = "correct-horse"
	// sshPasswordHash is from: openssl passwd -6 -salt baramtest correct-horse
	sshPasswordHash = "$6$baramtest$hiHl0pwM3VCWDuNbJHH6dP0Z5Ujfyb8uQjYIJG2jeDj3lXgOPg1c1f45ALxkrpsLm2QobsQyzpKat/ifnlWlO0"
	nobodysID       = 65534
)

// sshd is OpenSSH's server on loopback. Its one account is in a file of its own, and has dir for its home.
type sshd struct {
	s             *site
	dir, user     string
	address, port string
}

// startSSHD gives the site a home folder with the key ~/key, and the connection "box", which logs in with that.
// Only root can serve the user "root".
func startSSHD(s *site, user string) *sshd {
	dir, err := os.MkdirTemp("", "sshd") // which, unlike the test's folder, another user can reach
	s.must(err)
	s.Cleanup(func() { _ = os.RemoveAll(dir) })
	d := &sshd{s: s, dir: dir, user: user}
	d.address = freeAddress(s)
	d.port = portOf(d.address)

	server := exec.Command("/usr/sbin/sshd", "-D", "-f", d.path("config"), "-E", d.path("log"))
	uid, gid := os.Getuid(), os.Getgid()
	if user == "root" {
		s.must(os.MkdirAll("/run/sshd", 0o755))
	} else if uid == 0 {
		uid, gid = nobodysID, nobodysID
		server.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobodysID, Gid: nobodysID}}
	}
	keygen(s, d.path("ed25519"), "-t", "ed25519")
	keygen(s, d.path("ecdsa"), "-t", "ecdsa")
	write(s, d.path("authorized_keys"), keygen(s, s.path("key"), "-t", "ed25519")+"\n")
	write(s, d.path("passwd"), fmt.Sprintf("%s:%s:%d:%d::%s:/bin/bash\nsshd:*:65533:65533::/run/sshd:/bin/false\n", user, sshPasswordHash, uid, gid, dir))
	write(s, d.path("group"), fmt.Sprintf("%s:x:%d:\n", user, gid))
	write(s, d.path("shadow"), fmt.Sprintf("%s:%s:19000:0:99999:7:::\n", user, sshPasswordHash))
	write(s, d.path("config"), fmt.Sprintf(`
ListenAddress %s
HostKey %[2]s/ed25519
HostKey %[2]s/ecdsa
AuthorizedKeysFile %[2]s/authorized_keys
PidFile none
StrictModes no
AcceptEnv ZONE
`, d.address, dir))
	files, _ := filepath.Glob(d.path("*"))
	for _, file := range append(files, dir) {
		s.must(os.Chown(file, uid, gid))
	}

	server.Env = []string{
		"LD_PRELOAD=libnss_wrapper.so",
		"NSS_WRAPPER_PASSWD=" + d.path("passwd"), "NSS_WRAPPER_GROUP=" + d.path("group"), "NSS_WRAPPER_SHADOW=" + d.path("shadow"),
	}
	if err := server.Start(); err != nil {
		s.Fatalf("%v. Run: make test-integration", err)
	}
	s.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
		if s.Failed() {
			s.Logf("sshd:\n%s", d.file("log"))
		}
	})
	s.await("sshd", func() bool { return strings.Contains(d.file("log"), "Server listening") })

	s.env = append(s.env, "HOME="+s.dir, "SSH_AUTH_SOCK=", "SSH_PORT="+d.port)
	d.connection("box", d.port, "", map[string]any{"key_file": s.path("key")})
	return d
}

// keygen makes a key with no passphrase, unless the options give one, and returns its public half.
func keygen(s *site, path string, options ...string) string {
	s.must(os.MkdirAll(filepath.Dir(path), 0o700))
	if output, err := exec.Command("ssh-keygen", append([]string{"-q", "-C", "", "-N", "", "-f", path}, options...)...).CombinedOutput(); err != nil {
		s.Fatalf("%v\n%s", err, output)
	}
	return strings.TrimSpace(string(read(s, path+".pub")))
}

func (d *sshd) path(name string) string { return filepath.Join(d.dir, name) }

// file is empty if it does not exist.
func (d *sshd) file(name string) string {
	text, _ := os.ReadFile(d.path(name))
	return string(text)
}

func (d *sshd) authorize(line string) {
	write(d.s, d.path("authorized_keys"), d.file("authorized_keys")+line+"\n")
}

func (d *sshd) connection(id, port, password string, extra map[string]any) {
	number, _ := strconv.Atoi(port)
	d.s.env = append(d.s.env, "AIRFLOW_CONN_"+strings.ToUpper(id)+"="+asJSON(map[string]any{
		"conn_type": "ssh", "host": "127.0.0.1", "port": number, "login": d.user, "password": password, "extra": extra,
	}))
}

// awaitPID returns the process whose id a remote command has written to NAME.pid. The test's end kills it.
func (d *sshd) awaitPID(name string) (pid int) {
	d.s.Helper()
	d.s.await("the remote command "+name, func() bool {
		pid, _ = strconv.Atoi(strings.TrimSpace(d.file(name + ".pid")))
		return pid != 0
	})
	d.s.must(os.Remove(d.path(name + ".pid")))
	if process, err := os.FindProcess(pid); err == nil {
		d.s.Cleanup(func() { _ = process.Kill() })
	}
	return pid
}

// cable carries connections to an sshd until it is cut or goes dead.
type cable struct {
	port  string
	dead  atomic.Bool // all is swallowed, and neither end is told
	mu    sync.Mutex
	conns []net.Conn
}

func (d *sshd) layCable() *cable {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	d.s.must(err)
	c := &cable{port: strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)}
	d.s.Cleanup(func() {
		_ = listener.Close()
		c.cut()
	})
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", d.address)
			if err != nil {
				_ = near.Close()
				continue
			}
			c.mu.Lock()
			c.conns = append(c.conns, near, far)
			c.mu.Unlock()
			go c.carry(near, far)
			go c.carry(far, near)
		}
	}()
	return c
}

func (c *cable) carry(to io.WriteCloser, from io.Reader) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if !c.dead.Load() {
			if _, _ = to.Write(buffer[:n]); err != nil {
				_ = to.Close()
			}
		}
		if err != nil {
			return
		}
	}
}

func (c *cable) cut() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.conns {
		_ = conn.Close()
	}
}
