package clientapi_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/orderonce/orderonce/orderqueue/clientapi"
)

// A client repeats a claim whose answer was lost, and gets the same task.
func ExampleMock() {
	ctx := context.Background()
	var mock clientapi.Mock
	if err := mock.Add(clientapi.Task{ID: "cj1", Type: clientapi.TypeCollect, Payload: json.RawMessage(`{"goods_id":"737"}`)}, ""); err != nil {
		log.Fatal(err)
	}
	mock.FailNext(clientapi.FaultLostAnswer)

	gateway := mock.Client("phone-1") // against a real gateway, use clientapi.NewClient
	profile := clientapi.Profile{SupportedTypes: []clientapi.TaskType{clientapi.TypeCollect}}
	_, err := gateway.Claim(ctx, "request-1", profile)
	fmt.Println(err)

	task, err := gateway.Claim(ctx, "request-1", profile)
	if err != nil {
		log.Fatal(err)
	}
	receipt, err := gateway.SubmitResult(ctx, task.ID, task.ID+":attempt-1:result-v1", clientapi.Result{
		TaskVersion: task.Version, AttemptID: "attempt-1", Type: task.Type, Data: json.RawMessage(`{"title":"A shirt"}`),
	})
	fmt.Println(task.ID, receipt.Accepted, err)
	// Output:
	// no answer from the mock: i/o timeout
	// cj1 true <nil>
}
