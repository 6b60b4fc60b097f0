package protocol_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/protocol"
)

func ExampleError() {
	queue, err := orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{})
	if err != nil {
		log.Fatal(err)
	}
	_, err = queue.Get(context.Background(), "po-1")
	if refusal, ok := errors.AsType[*protocol.Error](err); ok {
		fmt.Println(refusal.Code, errors.Is(err, orderqueue.ErrTaskNotFound))
	}
	// Output: 6001 true
}
