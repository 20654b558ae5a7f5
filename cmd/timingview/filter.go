package main

import "github.com/spf13/cobra"

// filters holds the flags that narrow or reshape a trace.
type filters struct{}

// addFilters gives cmd the flags that all reports and exports share.
func addFilters(*cobra.Command) *filters { return &filters{} }
