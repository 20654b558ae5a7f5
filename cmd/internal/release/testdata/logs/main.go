// Logs is a small program that, like nearly all, links time and os already.
package main

import (
	"log"
	"os"
)

func main() {
	text, err := os.ReadFile("input.txt")
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("%d bytes", len(text))
}
