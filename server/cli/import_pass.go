package cli

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/internal/mappingcsv"
)

const (
	maxImportRows    = 2_000_000
	importBatchRows  = 1000
	importBatchBytes = 2 << 20 // with one more row of 1 MiB, still under gRPC's limit
)

// mappingImport reads a file twice: to check it, then to write it. It holds one
// batch of rows, and two short hashes for each license.
type mappingImport struct {
	columns mappingcsv.Chosen
	*session
	request *pb.ImportMappingsRequest
	file    io.ReadSeeker
	seen    map[rowHash]firstRow // by the hash of the license ID

	lines []int // of the rows in request
	bytes int
}

type rowHash [12]byte

type firstRow struct {
	content rowHash
	line    int32
}

func hashCells(cells ...string) rowHash {
	sum := sha256.Sum256([]byte(strings.Join(cells, "\xff"))) // no cell holds that byte, being UTF-8
	return rowHash(sum[:])
}

// pass sends every row to the server, in a dry run if checking. Writing stops at the first problem.
func (im *mappingImport) pass(checking bool) (*importTally, error) {
	tally, doing := &importTally{}, "Importing"
	if im.request.DryRun = checking; checking {
		doing = "Checking"
	}
	if _, err := im.file.Seek(0, io.SeekStart); err != nil {
		return tally, err
	}
	rows, err := mappingcsv.NewReader(im.file, im.columns)
	if err != nil {
		return tally, exitError{exitUsage, err}
	}
	if read, ignored := rows.Columns(); checking && len(ignored) > 0 {
		im.remark("Reading %s. Ignoring %s.", strings.Join(read, ", "), safeCell(strings.Join(ignored, ", ")))
	}
	total := int64(len(im.seen)) // unknown, at 0, while checking
	bar := newProgress(im.cmd.ErrOrStderr(), doing, total)
	defer bar.Close()

	for count := 1; checking || tally.badRows == 0; count++ {
		row, err := rows.Read()
		var problem *mappingcsv.Problem
		switch {
		case errors.Is(err, io.EOF):
			return tally, im.sendBatch(tally)
		case count > maxImportRows:
			return tally, exitWith(exitUsage, "the file has more than %d rows: split it", maxImportRows)
		case errors.As(err, &problem):
			tally.reject(problem.Line, problem.Message)
		case err != nil:
			return tally, exitError{exitUsage, err}
		default:
			im.add(tally, row, rows.Line())
		}
		if len(im.lines) == importBatchRows || im.bytes > importBatchBytes {
			_ = bar.Add(len(im.lines)) // drawing is best effort
			if err := im.sendBatch(tally); err != nil {
				return tally, err
			}
		}
	}
	return tally, nil
}

// add puts a row in the batch, unless its license has come before.
func (im *mappingImport) add(tally *importTally, row mappingcsv.Row, line int) {
	license, this := hashCells(row[mappingcsv.LicenseID]), firstRow{hashCells(row[:]...), int32(line)}
	first, known := im.seen[license]
	if !known && im.request.DryRun {
		im.seen[license], first = this, this
	}
	switch {
	case first == this:
		sent := &pb.ImportRow{
			LicenseId: row[mappingcsv.LicenseID], OrderId: row[mappingcsv.OrderID], LineId: row[mappingcsv.LineID],
			CustomerId: row[mappingcsv.CustomerID], Note: row[mappingcsv.Note],
		}
		im.request.Rows, im.lines, im.bytes = append(im.request.Rows, sent), append(im.lines, line), im.bytes+proto.Size(sent)
	case first.content == this.content && first.line < this.line:
		tally.repeats++
	case im.request.DryRun:
		tally.reject(line, fmt.Sprintf("license %.100s is on line %d too, with other values", row[mappingcsv.LicenseID], first.line))
	default:
		tally.reject(line, "the file was edited")
	}
}

func (im *mappingImport) sendBatch(tally *importTally) error {
	if len(im.lines) == 0 {
		return nil
	}
	reply, err := im.Mappings.ImportMappings(im.ctx, im.request)
	if err != nil {
		return err
	}
	for _, problem := range reply.Problems {
		tally.reject(im.lines[problem.Row], problem.Message)
	}
	if len(reply.Problems) == 0 {
		tally.counts.Created += reply.Created
		tally.counts.Unchanged += reply.Unchanged
		tally.counts.Replaced += reply.Replaced
	}
	im.request.Rows, im.lines, im.bytes = nil, im.lines[:0], 0
	return nil
}
