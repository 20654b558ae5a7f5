// Hello is the program that timed's size is compared with.
package main

import "fmt"

func main() { fmt.Println("hello") }
