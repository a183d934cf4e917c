package importer

import (
	"context"
	"slices"

	"github.com/baram-project/baram/internal/airflowdb"
	"github.com/baram-project/baram/internal/control"
)

// Review adds to the report what only the DAG files can tell. The client should have them loaded, as far as they load.
func (m *Import) Review(ctx context.Context, client control.Client) error {
	status, err := control.MigrationStatus.Call(ctx, client, control.Nothing{})
	if err != nil {
		return err
	}
	here := map[string]control.MovingDAG{}
	for _, d := range status.DAGs {
		here[d.DagID] = d
	}
	var unloaded []string
	for _, d := range m.chosen {
		if d.Dormant && here[d.ID].Loaded {
			m.warnf("DAG %s is not paused in Airflow, which has only lost its file or cannot load it. Pause it there, or both will run it if the file comes back", d.ID)
		}
		switch ours := here[d.ID]; {
		case !ours.Loaded:
			unloaded = append(unloaded, d.ID)
		case ours.Dialect != m.Version:
			m.warnf("DAG %s follows Airflow %d's rules here, but its history is Airflow %d's, so its dates may shift. "+
				"To keep them, set airflow_version = %[3]d in baram.toml", d.ID, ours.Dialect, m.Version)
		}
	}
	if len(unloaded) > 0 {
		m.warnf("no file that baram has loaded defines %s, so the dialect was not checked. "+
			"The history waits for the file; with no server running, name its folder with --dags", Some(unloaded, len(unloaded)))
	}
	// A view of the folder has DAGs that the home has yet to see. Those will start paused.
	for _, d := range m.all {
		if ours := here[d.ID]; d.Scheduled && ours.Loaded && !ours.Paused && status.Migrating && !m.isChosen(d.ID) {
			m.warnf("DAG %s is unpaused both here and in Airflow, so both run it. Pause it in one of them", d.ID)
		}
	}
	if m.DryRun {
		return m.findGroups(ctx, status.DAGs)
	}
	return nil
}

func (m *Import) findGroups(ctx context.Context, ours []control.MovingDAG) error {
	theirs, err := m.db.Ties(ctx)
	if err != nil {
		return err
	}
	var all []tied
	for _, d := range m.all {
		all = append(all, tied{d.ID, theirs[d.ID]})
	}
	for _, d := range ours {
		all = append(all, tied{d.DagID, d.Ties})
	}
	links, computed := findLinks(all)
	m.Groups = slices.DeleteFunc(group(links), func(g Group) bool { return !slices.ContainsFunc(g.DagIDs, m.isChosen) })
	for _, g := range m.Groups {
		staying := slices.DeleteFunc(slices.Clone(g.DagIDs), func(id string) bool {
			return m.isChosen(id) || !slices.ContainsFunc(m.all, func(d airflowdb.DAG) bool { return d.ID == id }) ||
				slices.ContainsFunc(ours, func(d control.MovingDAG) bool { return d.DagID == id && d.State != control.NotImported && !d.Paused })
		})
		if len(staying) > 0 {
			moving := g.DagIDs[slices.IndexFunc(g.DagIDs, m.isChosen)]
			m.warnf("DAG %s is tied to %s, which --dag leaves out. Move them together", moving, Some(staying, len(staying)))
		}
	}
	for _, l := range computed {
		if m.isChosen(l.from) {
			m.warnf("%s, which is worked out when it runs. See for yourself which DAGs must move with it", l.text)
		}
	}
	return nil
}
