package main

import "github.com/spf13/cobra"

func (a *app) smokeCommand() *cobra.Command { return &cobra.Command{Use: "smoke", Hidden: true} }
