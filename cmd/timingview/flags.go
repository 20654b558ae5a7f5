package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
)

// usageError points from a mistake on the command line to the help.
func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w (see %q)", err, cmd.CommandPath()+" --help")
}

// needFiles is the Args of a command that takes FILE....
func needFiles(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return nil
	}
	if info, err := os.Stat(cmd.Name()); err == nil && info.Mode().IsRegular() && cmd.HasParent() {
		return fmt.Errorf("%s is a command, and needs a trace: write ./%[1]s for the file of that name", cmd.Name())
	}
	return usageError(cmd, errors.New(`name a trace file, a folder of them, or "-" for standard input`))
}

// addFormat gives cmd the flag --format, with text, csv, json and perhaps more.
func addFormat(cmd *cobra.Command, more ...string) *string {
	c := &choice{value: "text", choices: append([]string{"text", "csv", "json"}, more...)}
	cmd.Flags().Var(c, "format", "how to print the result")
	complete(cmd, "format", c.choices...)
	return &c.value
}

// complete tells the shell the values of a flag that cmd has.
func complete(cmd *cobra.Command, flag string, values ...string) {
	list := cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)
	if err := cmd.RegisterFlagCompletionFunc(flag, list); err != nil {
		panic(err) // a misspelt flag in this program
	}
}

// A choice is a flag that takes one of a few words.
type choice struct {
	value   string
	choices []string
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return strings.Join(c.choices, "|") }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.choices, value) {
		return fmt.Errorf("want %s", strings.Join(c.choices, ", "))
	}
	c.value = value
	return nil
}

// A percent is a flag written as 5% or 5, and held as 0.05.
type percent float64

func (p *percent) Type() string { return "percent" }

func (p *percent) String() string {
	if *p == 0 {
		return "0"
	}
	return fmt.Sprintf("%.6g%%", 100*float64(*p))
}

func (p *percent) Set(text string) error {
	v, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
	if err != nil || v < 0 || math.IsNaN(v) || math.IsInf(v, 0) {
		return errors.New("want a percentage, such as 5%")
	}
	*p = percent(v / 100)
	return nil
}
