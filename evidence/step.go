package evidence

import "time"

// Page is what a site showed at one moment.
type Page struct {
	URL    string
	Method string
	// Status is the HTTP status, or 0 if no answer came.
	Status int
	HTML   []byte
	// PNG is a screenshot, where the site can take one.
	PNG []byte
}

// Step is one step of a task, to be saved.
type Step struct {
	// Name is lower-case letters, digits and hyphens, such as "cart-add".
	Name string
	At   time.Time
	// State is the order's state after the step.
	State string
	// Note says what went wrong, or anything else that a person should know.
	Note string
	Page Page
}

// Record names a step that is on disk.
type Record struct {
	// Ref is "{folder}/{NN-step}", relative to the evidence folder, without an extension.
	Ref string
	// SHA256 is the digest of the step's meta.json, which holds the digests of
	// its other files.
	SHA256 string
}
