package dag

import "encoding/json"

// PodSettings are what a task's executor_config says of the pod that it runs in.
type PodSettings struct {
	// TemplateFile takes the place of the installation's template.
	TemplateFile string `json:"pod_template_file,omitzero"`
	// Override is laid over the template. It is a pod as the Kubernetes API spells one.
	Override json.RawMessage `json:"pod_override,omitzero"`
}
