// Like coroutines.c, with goroutines. The argument "deep" makes their stacks grow, and keeps the collector busy.
package main

import (
	"os"
	"runtime"
	"sync"
)

var sink int

//go:noinline
func work(rounds int) {
	for i := 0; i < rounds; i++ {
		sink += i
	}
}

//go:noinline
func helper(units int) {
	runtime.Gosched()
	work(units * 2000)
}

//go:noinline
func heavy() {
	for i := 0; i < 100; i++ {
		helper(9)
	}
}

//go:noinline
func light() {
	for i := 0; i < 100; i++ {
		helper(1)
	}
}

//go:noinline
func descend(depth int, results chan []int) {
	var ballast [256]int

	if depth > 0 {
		descend(depth-1, results)
		sink += ballast[depth]
	} else {
		work(20000)
		results <- make([]int, 20000)
	}
}

func deep() {
	results := make(chan []int)

	for i := 0; i < 200; i++ {
		go descend(20, results)
	}
	for i := 0; i < 200; i++ {
		sink += len(<-results)
	}
	work(20000000) // long enough to be preempted by a signal
}

func main() {
	var group sync.WaitGroup

	if len(os.Args) > 1 {
		deep()
		return
	}
	group.Add(2)
	go func() { heavy(); group.Done() }()
	go func() { light(); group.Done() }()
	group.Wait()
}
