package browser

// habits is what a profile says about every page of its shop.
type habits struct{}

// readHabits reads the top-level keys that hold on every page.
func readHabits(*section) habits { return habits{} }
