package access_test

import (
	"fmt"

	"github.com/orderonce/orderonce/orderqueue/access"
)

// Once a person has an operator's token, the API token can no longer decide.
func ExampleTokens() {
	const api, alice = "use-a-long-random-token", "and-another-one-for-alice"
	tokens := access.Tokens{API: api}
	fmt.Println("the API token decides:", tokens.Roles(api)&access.Operator != 0)

	tokens = tokens.WithOperator("alice", alice)
	fmt.Println("the API token decides:", tokens.Roles(api)&access.Operator != 0)
	for name, token := range tokens.Operators() {
		fmt.Println(name, "decides:", tokens.Roles(token)&access.Operator != 0)
	}
	fmt.Println(tokens, tokens.Validate())
	// Output:
	// the API token decides: true
	// the API token decides: false
	// alice decides: true
	// [tokens] <nil>
}
