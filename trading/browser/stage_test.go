package browser

type stageRig struct{}
