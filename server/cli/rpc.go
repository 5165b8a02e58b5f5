package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

// rpc describes a command that makes one kind of call. Its methods below turn the
// description into a command: one record, a list, a body or a bulk action.
type rpc struct {
	use         string // the name, then the argument if there is one
	short, long string
	examples    []string
	method      string
	arg         string // the request's field that the argument sets
	flags       []fieldFlag
	confirm     string // a question to ask first, with %s for the argument
	timeout     time.Duration
	// prepare, if set, may complete the request before it is sent.
	prepare func(*session, protoreflect.Message) error
}

// newMessages returns an empty request and reply for the method.
func (r rpc) newMessages() (request, reply protoreflect.Message) {
	name := protoreflect.FullName(strings.ReplaceAll(r.method[1:], "/", "."))
	found, err := protoregistry.GlobalFiles.FindDescriptorByName(name)
	if err != nil {
		panic(err) // the name is a generated constant
	}
	method := found.(protoreflect.MethodDescriptor)
	in, _ := protoregistry.GlobalTypes.FindMessageByName(method.Input().FullName())
	out, _ := protoregistry.GlobalTypes.FindMessageByName(method.Output().FullName())
	return in.New(), out.New()
}

func (r rpc) call(s *session, request protoreflect.Message) (protoreflect.Message, error) {
	_, reply := r.newMessages()
	return reply, s.Conn().Invoke(s.ctx, r.method, request.Interface(), reply.Interface())
}

// command builds what all kinds share. addFlags may add flags of its own.
func (r rpc) command(addFlags func(*cobra.Command, protoreflect.Message), run func(*session, protoreflect.Message) error) *cobra.Command {
	request, _ := r.newMessages()
	names := strings.Fields(r.use)[1:]
	cmd := &cobra.Command{Use: r.use, Short: r.short, Long: r.long, Example: exampleLines(r.examples...), Args: namedArgs(names...)}
	bindFlags(cmd, request, r.flags)
	if addFlags != nil {
		addFlags(cmd, request)
	}
	if r.confirm != "" {
		addYesFlag(cmd)
	}
	return withSession(cmd, cmp.Or(r.timeout, usualTimeout), func(s *session, args []string) error {
		for _, arg := range args {
			if err := (&fieldValue{message: request, field: fieldNamed(request, r.arg)}).Set(arg); err != nil {
				return exitWith(exitUsage, "invalid %s %q: %w", names[0], arg, err)
			}
		}
		if r.confirm != "" {
			if err := s.confirm(fmt.Sprintf(r.confirm, args[0])); err != nil {
				return err
			}
		}
		if r.prepare != nil {
			if err := r.prepare(s, request); err != nil {
				return err
			}
		}
		return run(s, request)
	})
}

// record prints the reply field by field.
func (r rpc) record() *cobra.Command {
	return answer(r, func(s *session, reply proto.Message) { s.out.record(reply) })
}

// file prints the reply as JSON, with or without --json.
func (r rpc) file() *cobra.Command {
	r.prepare = func(s *session, _ protoreflect.Message) error {
		s.json = true
		return nil
	}
	return r.record()
}

// answer prints the reply in the command's own words.
func answer[Reply proto.Message](r rpc, forPeople func(*session, Reply)) *cobra.Command {
	return r.command(nil, func(s *session, request protoreflect.Message) error {
		reply, err := r.call(s, request)
		if err != nil {
			return err
		}
		return s.show(reply.Interface(), func() { forPeople(s, reply.Interface().(Reply)) })
	})
}

// body prints a body's exact bytes, unless a terminal would act on them.
func (r rpc) body() *cobra.Command {
	r.long = r.short + ".\n\nA pipe or a file gets the exact bytes. A terminal gets control characters as\nescapes. The read goes into the audit log."
	return answer(r, func(s *session, reply interface {
		proto.Message
		GetBody() []byte
	}) {
		if isTerminal(s.cmd.OutOrStdout()) {
			fmt.Fprintln(s.out, safeLines(strings.TrimSuffix(string(reply.GetBody()), "\n")))
		} else {
			_, _ = s.out.Write(reply.GetBody()) // the error stays in out
		}
	})
}

func addYesFlag(cmd *cobra.Command) { cmd.Flags().BoolP("yes", "y", false, "go ahead without asking") }

// confirm returns nil if the person agrees, or gave --yes.
func (s *session) confirm(question string) error {
	if yes, _ := s.cmd.Flags().GetBool("yes"); yes {
		return nil
	}
	if !isTerminal(s.cmd.InOrStdin()) {
		return exitWith(exitRefused, "nothing was changed: there is no terminal to ask on, so add --yes to go ahead")
	}
	yes, err := s.ask(question)
	if err == nil && !yes {
		return exitError{exitRefused, errors.New("nothing was changed")}
	}
	return err
}

// ask puts a question to the person at the terminal.
func (s *session) ask(question string) (yes bool, err error) {
	fmt.Fprintf(s.cmd.ErrOrStderr(), "%s [y/N] ", safeCell(question))
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(s.cmd.InOrStdin()).ReadString('\n') // no answer is no
		typed <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-s.ctx.Done():
		return false, context.Canceled
	case line := <-typed:
		return line == "y" || line == "yes", nil
	}
}
