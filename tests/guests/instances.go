// Instances of a generic function, and a method. Each is called a number of times that no other is.
package main

type Parser struct{ seen int }

//go:noinline
func (p *Parser) Next() { p.seen++ }

//go:noinline
func Twice[T int | float64](x T) T { return x + x }

func main() {
	var parser Parser
	for i := 0; i < 3; i++ {
		Twice(i)
	}
	for i := 0; i < 5; i++ {
		Twice(0.5)
	}
	for i := 0; i < 7; i++ {
		parser.Next()
	}
}
