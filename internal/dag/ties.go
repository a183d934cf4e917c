package dag

import "slices"

// Ties are what a DAG has to do with others, which works only while one scheduler has them all.
type Ties struct {
	// Senses, Triggers and Clears hold DAG ids, or templates of them.
	Senses   []string `json:"senses,omitzero"`
	Triggers []string `json:"triggers,omitzero"`
	Clears   []string `json:"clears,omitzero"`
	Updates  []Asset  `json:"updates,omitzero"`
	Awaits   []Asset  `json:"awaits,omitzero"`
}

// Ties returns those that the definition shows.
func (d *DAG) Ties() (ties Ties) {
	for _, t := range d.Tasks {
		if sensor := t.Traits.Sensor; sensor != nil && sensor.External != nil {
			ties.Senses = append(ties.Senses, sensor.External.DagID)
		}
		if t.Traits.Triggers != "" {
			ties.Triggers = append(ties.Triggers, t.Traits.Triggers)
		}
		if t.Marker != nil {
			ties.Clears = append(ties.Clears, t.Marker.DagID)
		}
		ties.Updates = append(ties.Updates, t.Outlets...)
	}
	if d.Assets != nil {
		ties.Awaits = slices.Collect(d.Assets.Assets)
	}
	return ties
}
