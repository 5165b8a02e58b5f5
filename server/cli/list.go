package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/reflect/protoreflect"
)

const maxPageSize = 1000

// list prints the reply's records as a table with these columns.
func (r rpc) list(columns ...string) *cobra.Command {
	_, reply := r.newMessages()
	// Reading an empty record proves the columns, whether or not a test ever fills this table.
	empty := reply.NewField(listField(reply)).List()
	empty.AppendMutable()
	tableRows(empty, columns, 1)

	return r.listWith(func(p *printer, page protoreflect.List) { p.table(page, columns) })
}

// listField is where every list reply keeps its records.
func listField(reply protoreflect.Message) protoreflect.FieldDescriptor {
	return reply.Descriptor().Fields().ByNumber(1)
}

// listWith follows the pages, holding one at a time.
func (r rpc) listWith(printPage func(*printer, protoreflect.List)) *cobra.Command {
	var (
		limit uint
		all   bool
	)
	request, _ := r.newMessages()
	paged := request.Descriptor().Fields().ByName("page_token") != nil
	addFlags := func(cmd *cobra.Command, request protoreflect.Message) {
		if paged {
			cmd.Flags().UintVarP(&limit, "limit", "n", 50, "how many to show")
			cmd.Flags().BoolVar(&all, "all", false, "show all of them")
			bindFlags(cmd, request, []fieldFlag{optional("page-token", "page_token", "go on from the next_page_token of earlier JSON")})
			cmd.MarkFlagsMutuallyExclusive("limit", "all")
		}
	}
	return r.command(addFlags, func(s *session, request protoreflect.Message) error {
		if paged && limit == 0 {
			return exitWith(exitUsage, "--limit must be at least 1; --all shows everything")
		}
		out := listOutput{session: s, printPage: printPage}
		for {
			if paged {
				size := uint(maxPageSize)
				if !all {
					size = min(size, limit-out.shown)
				}
				request.Set(fieldNamed(request, "page_size"), protoreflect.ValueOfInt32(int32(size)))
			}
			reply, err := r.call(s, request)
			if err != nil {
				return err
			}
			if err := out.page(reply); err != nil {
				return err
			}
			var next string
			if paged {
				next = fieldText(reply, "next_page_token")
			}
			if next == "" || !all && out.shown >= limit {
				out.end(paged, next)
				return nil
			}
			request.Set(fieldNamed(request, "page_token"), protoreflect.ValueOfString(next))
		}
	})
}

// listOutput joins pages. As JSON they make one object in the shape of a single page.
type listOutput struct {
	*session
	printPage func(*printer, protoreflect.List)
	opened    bool
	shown     uint
}

func (o *listOutput) page(reply protoreflect.Message) error {
	records := reply.Get(listField(reply)).List()
	if o.json && !o.opened {
		fmt.Fprintf(o.out, "{\n  %q: [", listField(reply).Name())
		o.opened = true
	}
	if !o.json && records.Len() > 0 {
		o.printPage(o.out, records)
	}
	for i := range records.Len() {
		if o.shown++; !o.json {
			continue
		}
		if o.shown > 1 {
			fmt.Fprint(o.out, ",")
		}
		fmt.Fprint(o.out, "\n    ")
		if err := o.out.json(records.Get(i).Message().Interface(), "    "); err != nil {
			return err
		}
	}
	return o.out.Flush()
}

func (o *listOutput) end(paged bool, next string) {
	switch {
	case o.json && paged:
		fmt.Fprintf(o.out, "\n  ],\n  \"next_page_token\": %q\n}\n", next)
	case o.json:
		fmt.Fprint(o.out, "\n  ]\n}\n")
	case o.shown == 0:
		o.remark("Nothing found.")
	case next != "":
		o.remark("There are more: use --limit or --all.")
	}
}
