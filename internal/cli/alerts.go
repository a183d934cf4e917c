package cli

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/baram-project/baram/internal/alert"
	"github.com/baram-project/baram/internal/config"
	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/store"
)

func (a *app) alertsCommand() *cobra.Command {
	cmd := group("alerts", "Test, list, resend and silence alerts",
		a.testAlerts(), a.listAlerts(), a.resendAlerts(), a.addSilence(), a.listSilences(), a.liftSilence())
	cmd.Example = "  baram alerts test\n  baram alerts list --state given_up\n  baram alerts silence 'sales_*' --for 2h"
	return cmd
}

func (a *app) testAlerts() *cobra.Command {
	return &cobra.Command{
		Use: "test [ROUTE]", Args: takes, Short: "Send a sample to one route, or to each", Example: "  baram alerts test",
		RunE: a.onHome(func(s session, args []string) error {
			route := ""
			if len(args) > 0 {
				route = args[0]
			}
			trials, err := call(s, control.TestAlerts, route)
			if err == nil {
				err = list(a, trials, "route", "kind", "sent", "error")
			}
			if err == nil && slices.ContainsFunc(trials, func(t alert.Trial) bool { return !t.Sent }) {
				return errReported
			}
			return err
		}),
	}
}

func (a *app) listAlerts() *cobra.Command {
	var filter store.AlertFilter
	state := choice{allowed: []string{"pending", "sent", "given_up", "quieted", "silenced"}}
	cmd := &cobra.Command{
		Use: "list", Args: takes, Short: "List what was sent, is pending or was given up, and why",
		Example: "  baram alerts list\n  baram alerts list --dag sales --state given_up",
		RunE: a.onHome(func(s session, _ []string) error {
			if filter.State = store.AlertState(state.value); filter.Limit < 1 {
				return usagef("--limit is %d; give 1 or more", filter.Limit)
			}
			alerts, err := call(s, control.ListAlerts, filter)
			if err != nil {
				return err
			}
			if len(alerts) == filter.Limit {
				defer note("These are the newest %d; --limit shows more.", filter.Limit)
			}
			return a.showAlerts(alerts)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&filter.DagID, "dag", "", "only those about the DAG with this `id`")
	flags.StringVar(&filter.Route, "route", "", "only those for the route with this `name`")
	state.register(cmd, flags, "state", "", "only those in this `state`")
	flags.IntVar(&filter.Limit, "limit", 100, "the greatest `number` to list")
	return cmd
}

func (a *app) showAlerts(alerts []store.Alert) error {
	if a.structured() {
		return a.encode(alerts)
	}
	type row struct {
		store.Alert
		About string `json:"about"`
	}
	rows := make([]row, len(alerts))
	for i, each := range alerts {
		rows[i] = row{each, cmp.Or(each.File, each.DagID+" "+each.RunID)}
	}
	return list(a, rows, "raised_at", "route", "event", "about", "state", "attempts", "id", "reason")
}

func (a *app) resendAlerts() *cobra.Command {
	var request control.Resend
	var all bool
	cmd := &cobra.Command{
		Use: "resend [ID]...", Args: takes, Short: "Send alerts that were given up again",
		Example: "  baram alerts resend 41 42\n  baram alerts resend --all --route finance --dry-run",
		RunE: a.onHome(func(s session, args []string) error {
			if all == (len(args) > 0) || !all && (request.DagIDs != nil || request.Route != "") {
				return usagef("give either IDs from: baram alerts list --state given_up\nor --all, which --dag and --route can narrow")
			}
			for _, arg := range args {
				id, err := strconv.ParseInt(arg, 10, 64)
				if err != nil {
					return usagef("ID is %q; give a number from: baram alerts list --state given_up", arg)
				}
				request.IDs = append(request.IDs, id)
			}
			alerts, err := call(s, control.ResendAlerts, request)
			switch {
			case err != nil:
				return err
			case len(alerts) == 0:
				defer note("No alert that was given up can be sent again; with its ID, resend says why one cannot.")
			case all && len(alerts) == control.MaxChanges:
				defer note("These are the oldest %d; run this again for the rest.", len(alerts))
			}
			return a.showAlerts(alerts)
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&all, "all", false, "all that can be sent again")
	flags.StringSliceVar(&request.DagIDs, "dag", nil, "only those about the DAG with this `id`")
	flags.StringVar(&request.Route, "route", "", "only those for the route with this `name`")
	flags.BoolVar(&request.DryRun, "dry-run", false, "list them, and send nothing")
	return cmd
}

func (a *app) addSilence() *cobra.Command {
	silence := dag.Silence{DAGs: "*"}
	var length string
	cmd := &cobra.Command{
		Use: "silence [DAGS]", Args: takes, Short: "Mute alerts for a time: all, or those of the DAGs that match a pattern",
		Example: "  baram alerts silence 'sales_*' --for 2h --reason 'warehouse upgrade'\n  baram alerts silence --on sla_at_risk --until 2030-01-02T09:00+09:00",
		RunE: a.onHome(func(s session, args []string) error {
			if len(args) > 0 {
				silence.DAGs = args[0]
			}
			if length != "" {
				d, ok := config.ParseDuration(length)
				if !ok || d == 0 {
					return usagef("--for is %q; give a duration such as 30m, 2h or 3d", length)
				}
				silence.Until = time.Now().UTC().Add(d)
			}
			added, err := call(s, control.AddSilence, silence)
			if err != nil {
				return err
			}
			warnOfNoMatch(s, added.DAGs)
			return a.say(added, "Silenced %s until %s; to lift it: baram alerts unsilence %d", added.DAGs, added.Until.Format(time.RFC3339), added.ID)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&length, "for", "", "how long, as a `duration` such as 30m, 2h or 3d")
	flags.Var(date{&silence.Until}, "until", "when it ends")
	flags.StringSliceVar(&silence.Events, "on", []string{}, "only these `events`")
	flags.StringVar(&silence.Route, "route", "", "only the route with this `name`")
	flags.StringVar(&silence.Reason, "reason", "", "a `note` for others, shown beside what it mutes")
	cmd.MarkFlagsOneRequired("for", "until")
	cmd.MarkFlagsMutuallyExclusive("for", "until")
	return cmd
}

// warnOfNoMatch catches a mistyped DAG, whose owner would otherwise learn of it from the pager.
func warnOfNoMatch(s session, glob string) {
	dags, err := call(s, control.ListDAGs, control.Nothing{})
	if err == nil && glob != "*" && !slices.ContainsFunc(dags, func(d control.DAG) bool {
		matches, _ := path.Match(glob, d.ID)
		return matches
	}) {
		note("warning: no DAG that is loaded matches %q", glob)
	}
}

func (a *app) listSilences() *cobra.Command {
	return &cobra.Command{
		Use: "silences", Args: takes, Short: "List the silences in force", Example: "  baram alerts silences",
		RunE: a.onHome(func(s session, _ []string) error {
			silences, err := call(s, control.ListSilences, control.Nothing{})
			if err != nil {
				return err
			}
			return list(a, silences, "id", "dags", "events", "route", "until", "reason")
		}),
	}
}

func (a *app) liftSilence() *cobra.Command {
	return &cobra.Command{
		Use: "unsilence ID", Args: takes, Short: "Lift a silence", Example: "  baram alerts unsilence 3",
		RunE: a.onHome(func(s session, args []string) error {
			id, err := strconv.ParseInt(args[0], 10, 64)
			if err != nil {
				return usagef("ID is %q; give a number from: baram alerts silences", args[0])
			}
			lifted, err := call(s, control.LiftSilence, id)
			if err != nil {
				return err
			}
			return a.say(lifted, "Lifted the silence of %s", lifted.DAGs)
		}),
	}
}
