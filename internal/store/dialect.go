package store

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Queries are written once, for SQLite, and this file puts them in PostgreSQL's words. What is only
// a function there, such as json_each, is defined in PostgreSQL's schema under the same name.

// translation is a query as PostgreSQL takes it.
type translation struct {
	sql string
	// lists are the arguments, counted from 0, that are JSON for SQLite and an array here.
	lists []int
	// rows is set for an INSERT that could take several.
	rows *manyRows
}

// rowKeys tell apart the rows of the tables that are replaced, or upserted in bulk. They are the first columns of such an INSERT.
var rowKeys = map[string]string{
	"dag": "dag_id", "dag_definition": "dag_id", "run": "dag_id, run_id", "task_instance": keyNames,
	"attempt": keyNames + ", token", "xcom": keyNames + ", brief(key)", "secret": "kind, brief(name)",
}

type grammar struct {
	placeholder, list, insert, values, orderBy, keyColumn, assetColumn *regexp.Regexp
	rewrites                                                           []rewrite
}

type rewrite struct {
	from *regexp.Regexp
	to   string
}

var dialect = sync.OnceValue(func() grammar {
	pattern := regexp.MustCompile
	return grammar{
		placeholder: pattern(`'[^']*'|\?\d*`),
		list:        pattern(`(NOT )?IN \(SELECT value FROM json_each\(\$(\d+)\)\)`),
		insert:      pattern(`^INSERT (OR \w+ )?INTO (\w+) \(([^)]*)\)`),
		values:      pattern(`(?s)^(INSERT INTO [^?]*? VALUES )(\(\?(?:, \?)*\))(\s+ON CONFLICT[^?]*)?$`),
		orderBy:     pattern(`ORDER BY `),
		keyColumn:   pattern(`^\s*(\w+\.)?(dag_id|run_id|task_id|map_index|position|id|rowid)( ASC| DESC)?$`),
		assetColumn: pattern(`\b(alias|name|uri) = (\$\d+|''|[\w.]+)`),
		rewrites: []rewrite{
			// What steers SQLite's planner. PostgreSQL's has statistics.
			{pattern(` INDEXED BY \w+| NOT INDEXED`), ``},
			{pattern(`([ (])\+([a-z])`), `$1$2`},
			{pattern(`CROSS (JOIN \w+( AS \w+)?\s+(ON|USING)\b)`), `$1`},
			// With byte order, ILIKE too ignores the case of ASCII alone.
			{pattern(`LIKE (\$\d+|'%' \|\| [\w.]+ \|\| '%')`), `ILIKE $1 ESCAPE ''`},
			// A glob has the characters of a DAG id, with * and ?.
			{pattern(`GLOB ([\w.]+|\$\d+)`), `LIKE translate(replace($1, '_', '\_'), '*?', '%_')`},
			// A negative limit is none.
			{pattern(`LIMIT (\$\d+)`), `LIMIT nullif(greatest(CAST($1 AS BIGINT), -1), -1)`},
			{pattern(`OFFSET (\$\d+)`), `OFFSET greatest(CAST($1 AS BIGINT), 0)`},
			{pattern(`json_group_array\(([\w.]+)\)`), `coalesce(json_agg($1 ORDER BY $1), '[]')`},
		},
	}
})

func translate(query string) translation {
	g := dialect()
	query, key := g.upsert(query)
	t := translation{sql: g.number(query)}
	if parts := g.values.FindStringSubmatch(query); parts != nil && (key != "" || !strings.Contains(query, "DO UPDATE")) {
		t.rows = &manyRows{head: parts[1], tail: parts[3], width: strings.Count(parts[2], "?"), keyWidth: len(strings.Fields(key))}
	}
	t.sql = g.list.ReplaceAllStringFunc(t.sql, func(match string) string {
		parts := g.list.FindStringSubmatch(match)
		n, _ := strconv.Atoi(parts[2])
		if t.lists = append(t.lists, n-1); parts[1] != "" {
			return `<> ALL($` + parts[2] + `)`
		}
		return `= ANY($` + parts[2] + `)`
	})
	for _, r := range g.rewrites {
		t.sql = r.from.ReplaceAllString(t.sql, r.to)
	}
	if strings.Contains(query, " asset") {
		t.sql = g.assetColumn.ReplaceAllString(t.sql, `brief($1) = brief($2)`) // which is what the indexes have
	}
	t.sql = g.nullsLeast(t.sql)
	return t
}

// upsert spells out what an INSERT does with a row that is there. It returns the key, if rows are updated by one of [rowKeys].
func (g grammar) upsert(query string) (_, key string) {
	parts := g.insert.FindStringSubmatch(query)
	if parts == nil {
		return query, ""
	}
	query = strings.Replace(query, parts[1], "", 1)
	switch parts[1] {
	case "OR IGNORE ":
		query += ` ON CONFLICT DO NOTHING`
	case "OR REPLACE ":
		query += ` ON CONFLICT DO UPDATE SET (` + parts[3] + `) = ROW(` + qualified("excluded", parts[3]) + `)`
	}
	key, target := rowKeys[parts[2]], `ON CONSTRAINT `+parts[2]+`_pkey`
	if key != "" {
		target = `(` + key + `)`
	}
	if !strings.Contains(query, "DO UPDATE") || !strings.HasPrefix(parts[3], strings.NewReplacer("brief(", "", ")", "").Replace(key)) {
		key = ""
	}
	return strings.Replace(query, `ON CONFLICT DO UPDATE`, `ON CONFLICT `+target+` DO UPDATE`, 1), key
}

// number counts as SQLite does: a bare ? is one past the highest so far.
func (g grammar) number(query string) string {
	highest := 0
	return g.placeholder.ReplaceAllStringFunc(query, func(match string) string {
		if match[0] == '\'' {
			return match
		}
		n, _ := strconv.Atoi(match[1:])
		n = cmp.Or(n, highest+1)
		highest = max(highest, n)
		return "$" + strconv.Itoa(n)
	})
}

// nullsLeast has every order treat NULL as SQLite does. The columns of primary keys are left alone, or those could not give the order.
func (g grammar) nullsLeast(query string) string {
	found := g.orderBy.FindAllStringIndex(query, -1)
	for _, at := range slices.Backward(found) { // from the end, so that the earlier places hold
		terms, rest := orderTerms(query[at[1]:])
		for j, term := range terms {
			switch {
			case g.keyColumn.MatchString(term):
			case strings.HasSuffix(term, " DESC"):
				terms[j] += " NULLS LAST"
			default:
				terms[j] += " NULLS FIRST"
			}
		}
		query = query[:at[1]] + strings.Join(terms, ",") + " " + rest
	}
	return query
}

// orderTerms splits what follows an ORDER BY.
func orderTerms(text string) (terms []string, rest string) {
	depth, start := 0, 0
	for i := 0; ; i++ {
		last := i == len(text) || depth == 0 && (text[i] == ')' || strings.HasPrefix(text[i:], "LIMIT "))
		if last || depth == 0 && text[i] == ',' {
			terms, start = append(terms, strings.TrimRight(text[start:i], " \t\n")), i+1
		}
		switch {
		case last:
			return terms, text[i:]
		case text[i] == '(':
			depth++
		case text[i] == ')':
			depth--
		}
	}
}

// manyRows makes an INSERT of one row into one of several, which costs PostgreSQL far less for each.
type manyRows struct {
	head, tail string
	// width is the arguments of a row. If the first keyWidth of them are alike in two rows, those need a statement each.
	width, keyWidth int
	texts           map[int]string
}

func (m *manyRows) sql(rows int) string {
	if m.texts[rows] == "" {
		tuples := make([]string, rows)
		for row := range tuples {
			marks := make([]string, m.width)
			for i := range marks {
				marks[i] = fmt.Sprint("$", row*m.width+i+1)
			}
			tuples[row] = "(" + strings.Join(marks, ", ") + ")"
		}
		if m.texts == nil {
			m.texts = map[int]string{}
		}
		m.texts[rows] = m.head + strings.Join(tuples, ", ") + m.tail
	}
	return m.texts[rows]
}
