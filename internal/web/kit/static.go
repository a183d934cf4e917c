package kit

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
)

//go:embed static
var static embed.FS

// Static serves the files of a package's folder "static" as name/FILE, which is what [Page.Assets] calls them.
func (s *Site) Static(name string, embedded fs.FS) { s.files.add(name, embedded) }

// files are all under one version, a digest of them all, so that a module can import another by a relative path.
type files struct {
	folders map[string]fs.FS

	hash    sync.Once
	version string
}

const statesSheet = "kit/states.css"

var mediaTypes = map[string]string{".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}

func (f *files) add(name string, embedded fs.FS) {
	if f.folders == nil {
		f.folders = map[string]fs.FS{}
	}
	f.folders[name] = embedded
}

func (f *files) read(name string) ([]byte, error) {
	if name == statesSheet {
		return stateStyles(), nil
	}
	if folder, file, _ := strings.Cut(name, "/"); f.folders[folder] != nil {
		return fs.ReadFile(f.folders[folder], "static/"+file)
	}
	return nil, fs.ErrNotExist
}

func (f *files) currentVersion() string {
	f.hash.Do(func() {
		digest := sha256.New()
		digest.Write(stateStyles())
		for _, name := range slices.Sorted(maps.Keys(f.folders)) {
			_ = fs.WalkDir(f.folders[name], ".", func(file string, _ fs.DirEntry, _ error) error {
				content, _ := fs.ReadFile(f.folders[name], file) // a folder has none
				digest.Write(content)
				return nil
			})
		}
		f.version = fmt.Sprintf("%x", digest.Sum(nil)[:6])
	})
	return f.version
}

// AssetURL is where a file of [Site.Static] is served.
func (s *Site) AssetURL(name string) URL {
	return URL("./static/" + s.files.currentVersion() + "/" + name)
}

func (f *files) serve(r *Request) error {
	name := strings.TrimPrefix(r.URL.Path, "/static/"+r.PathValue("version")+"/")
	content, err := f.read(name)
	if err != nil {
		return Refuse(http.StatusNotFound, "there is no file named %s", name)
	}
	if r.PathValue("version") == f.currentVersion() {
		r.W.Header().Set("Cache-Control", "private, max-age=31536000, immutable")
	}
	r.W.Header().Set("Content-Type", mediaTypes[path.Ext(name)])
	_, _ = r.W.Write(content) // the browser has left
	return nil
}
