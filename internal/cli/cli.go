// Package cli holds what the commands share: the command line, the loading of
// settings, signals, exit codes, and the settings of a gateway's client.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/orderonce/orderonce/internal/settings"
	"github.com/orderonce/orderonce/internal/version"
)

// The exit codes that every command has, beside 0.
const (
	ExitFailure = 1
	// ExitUsage is for a mistake in the arguments or the settings, which a
	// restart will not mend.
	ExitUsage = 2
)

// Flags are the flags of every command. A command's grammar embeds them.
type Flags struct {
	EnvFile string           `placeholder:"FILE" help:"Read settings from this file in place of ./.env."`
	Version kong.VersionFlag `help:"Print the version."`
}

func (f *Flags) envFile() string { return f.EnvFile }

// Program is a command whose subcommands' Run methods take a T, and a
// context.Context if they want one.
type Program[T any] struct {
	Name, Description string
	// Grammar points to kong's struct, which embeds [Flags].
	Grammar interface{ envFile() string }
	// Options are added to the parser's.
	Options []kong.Option
	// Setup makes the T, once the command line is parsed.
	Setup func(*settings.Source) (T, error)
	// Explain, if set, may reword a subcommand's error and give it an exit code.
	Explain func(error) error
}

// Main calls run with the process's arguments, and exits with its code. The
// first SIGINT or SIGTERM ends the context, which lets a step under way finish.
// A second ends the process at once.
func Main(run func(ctx context.Context, args, environ []string, stdout, stderr io.Writer) int) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	os.Exit(run(ctx, os.Args[1:], os.Environ(), os.Stdout, os.Stderr))
}

// Run runs the subcommand that args name, prints its error, and returns the exit code.
func (p Program[T]) Run(ctx context.Context, args, environ []string, stdout, stderr io.Writer) int {
	err := p.run(ctx, args, environ, stdout, stderr)
	if err == nil {
		return 0
	}
	fmt.Fprintf(stderr, "%s: %v\n", p.Name, err)
	return Code(err, ExitFailure)
}

func (p Program[T]) run(ctx context.Context, args, environ []string, stdout, stderr io.Writer) error {
	answered := false // by --help or --version
	command, err := kong.Must(p.Grammar, append([]kong.Option{
		kong.Name(p.Name),
		kong.Description(p.Description),
		kong.Vars{"version": version.Line(p.Name)},
		kong.Writers(stdout, stderr),
		kong.Exit(func(int) { answered = true }),
		kong.BindTo(ctx, (*context.Context)(nil)),
	}, p.Options...)...).Parse(args)
	if answered {
		return nil
	}
	if err != nil {
		return Usage(fmt.Errorf("%w; see %s --help", err, p.Name))
	}
	source, err := settings.Load(environ, p.Grammar.envFile())
	if err != nil {
		return Usage(err)
	}
	state, err := p.Setup(source)
	if err != nil {
		return err
	}
	if err = command.Run(state); err != nil && p.Explain != nil {
		return p.Explain(err)
	}
	return err
}

// CheckSettings ends the reading of settings. The warnings come first, since a
// misspelt name is often why another is missing.
func CheckSettings(source *settings.Source, log *slog.Logger) error {
	for _, warning := range source.Warnings() {
		log.Warn(warning)
	}
	for _, warning := range source.Unexpanded() {
		log.Error(warning) // No log level may hide that a token is a text which anyone can guess.
	}
	return Usage(source.Err())
}

type exitError struct {
	error
	code int
}

func (e exitError) Unwrap() error { return e.error }

// Exit gives err an exit code, unless it is nil or has one.
func Exit(code int, err error) error {
	if err == nil {
		return nil
	}
	return exitError{err, Code(err, code)}
}

// Code returns the exit code that err was given, or else fallback.
func Code(err error, fallback int) int {
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	return fallback
}

// Usage gives err the code [ExitUsage].
func Usage(err error) error { return Exit(ExitUsage, err) }
