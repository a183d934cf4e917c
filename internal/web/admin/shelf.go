package admin

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/a-h/templ"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/web/kit"
)

// shelf is the forms that create, edit, delete and import one kind of named record.
// They see a record only with its secrets hidden, and control keeps a secret that comes back hidden.
type shelf[T any] struct {
	noun     string
	url      kit.URL
	commands control.Records[T]
	name     func(T) string
	named    func(string) T

	// inputs are a form's fields but for the name, which has the label nameLabel.
	nameLabel string
	inputs    func(record T, isNew bool) templ.Component
	// read changes a record by its form, and fields are the JSON names of what it may change.
	read   func(*kit.Request, *T) error
	fields []string

	readFile func(name string, r io.Reader) ([]T, error)
	formats  string
}

func (s shelf[T]) routes(site *kit.Site) {
	for pattern, handle := range map[string]func(*kit.Request) error{
		"GET %s/new": s.showNew, "POST %s/new": s.create, "GET %s/edit": s.showEdit, "POST %s/edit": s.update,
		"GET %s/import": s.showImport, "POST %s/import": s.importFile, "POST %s/delete": s.remove,
	} {
		site.Handle(fmt.Sprintf(pattern, strings.TrimPrefix(string(s.url), ".")), kit.Operator, handle)
	}
}

// page gives the records that the search finds in their texts.
func (s shelf[T]) page(r *kit.Request, texts func(T) []string) ([]T, kit.Paging, error) {
	all, err := kit.Ask(r, s.commands.List, control.Nothing{})
	paging := r.Paging(pageSize)
	shown := kit.Cut(kit.Found(r, all, texts), &paging)
	return shown, paging, err
}

func (s shelf[T]) showNew(r *kit.Request) error {
	return render(r, "New "+s.noun, s.newForm(s.named(nameOf(r))))
}

func (s shelf[T]) create(r *kit.Request) error {
	record := s.named(r.Text("name"))
	if err := s.read(r, &record); err != nil {
		return err
	}
	return s.apply(r, control.CreateRecords, record, "Added")
}

func (s shelf[T]) showEdit(r *kit.Request) error {
	record, err := kit.Ask(r, s.commands.Get, nameOf(r))
	if err != nil {
		return err
	}
	return render(r, "Edit "+nameOf(r), s.editForm(record))
}

func (s shelf[T]) update(r *kit.Request) error {
	record, err := kit.Ask(r, s.commands.Get, nameOf(r))
	if err != nil {
		return err
	}
	if r.FormValue("version") != versionOf(record) {
		return kit.Refuse(http.StatusConflict, "the %s was changed after this form was opened, so nothing was saved\nCopy what you need, and open it again", s.noun)
	}
	if err := s.read(r, &record); err != nil {
		return err
	}
	return s.apply(r, control.UpdateRecords, record, "Saved")
}

// versionOf keeps a form that was left open from undoing what a colleague or a task has written since.
func versionOf(shown any) string {
	text, _ := json.Marshal(shown) // it came as JSON
	return fmt.Sprintf("%x", sha256.Sum256(text))
}

func (s shelf[T]) remove(r *kit.Request) error {
	return s.apply(r, control.DeleteRecords, s.named(nameOf(r)), "Deleted")
}

func (s shelf[T]) apply(r *kit.Request, action control.EditAction, record T, did string) error {
	edit := control.Edit[T]{Action: action, Changes: []control.Revision[T]{{Record: record, Fields: s.fields}}}
	if _, err := kit.Ask(r, s.commands.Edit, edit); err != nil {
		return err
	}
	return r.Done(r.Next(s.url), did+" the "+s.noun+" "+s.name(record))
}

func (s shelf[T]) showImport(r *kit.Request) error {
	return render(r, "Import "+s.noun+"s", s.importForm())
}

func (s shelf[T]) importFile(r *kit.Request) error {
	file, header, err := r.FormFile("file")
	if err != nil {
		return kit.Refuse(http.StatusBadRequest, "choose a file to import")
	}
	defer func() { _ = file.Close() }()
	records, err := s.readFile(header.Filename, file)
	if err != nil {
		return kit.Refuse(http.StatusBadRequest, "%v", err)
	}
	edit := control.Edit[T]{Action: control.CreateRecords, OnMismatch: control.OnExisting(r.FormValue("existing"))}
	for _, record := range records {
		edit.Changes = append(edit.Changes, control.Revision[T]{Record: record})
	}
	written, err := kit.Ask(r, s.commands.Edit, edit)
	if err != nil {
		return err
	}
	done := "Imported " + kit.Count(len(written), s.noun)
	if left := len(records) - len(written); left > 0 {
		done += ", and left " + kit.Number(left) + " that existed"
	}
	return r.Done(s.url, done)
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// readLines sets a text from a textarea. Browsers rewrite every line end, so one that differs only in those stays as it is.
func readLines(r *kit.Request, name string, text *string) {
	if sent := lineEnds.Replace(r.FormValue(name)); sent != lineEnds.Replace(*text) {
		*text = sent
	}
}
