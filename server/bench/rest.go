package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"google.golang.org/grpc"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
)

// restWork leases and completes over REST. As a worker would, it decodes only the fields that it uses.
type restWork struct {
	pb.WorkServiceClient
	product *product
}

func (r restWork) post(ctx context.Context, path string, request, reply any) error {
	body, err := json.Marshal(request)
	if err == nil {
		body, err = r.product.rest(ctx, http.MethodPost, path, string(body))
	}
	if err != nil {
		return err
	}
	return json.Unmarshal(body, reply)
}

func (r restWork) LeaseWork(ctx context.Context, in *pb.LeaseWorkRequest, _ ...grpc.CallOption) (*pb.LeaseWorkResponse, error) {
	var reply struct {
		Items []struct {
			Token string `json:"lease_token"`
			Body  []byte
			Event struct {
				EventID   string `json:"event_id"`
				LicenseID string `json:"license_id"`
			}
			Mapping *struct{}
			License struct{ Access string }
		}
	}
	request := map[string]any{"max_items": in.MaxItems, "wait": fmt.Sprint(in.Wait.AsDuration().Seconds(), "s")}
	err := r.post(ctx, "/v1/queues/"+in.Queue+"/work:lease", request, &reply)
	leased := &pb.LeaseWorkResponse{}
	for _, item := range reply.Items {
		one := &pb.LeasedItem{
			LeaseToken: item.Token, Body: item.Body, Event: &pb.Event{EventId: item.Event.EventID, LicenseId: item.Event.LicenseID},
			License: &pb.License{Access: pb.Access(pb.Access_value[item.License.Access])},
		}
		if item.Mapping != nil {
			one.Mapping = &pb.Mapping{}
		}
		leased.Items = append(leased.Items, one)
	}
	return leased, err
}

func (r restWork) CompleteWork(ctx context.Context, in *pb.CompleteWorkRequest, _ ...grpc.CallOption) (*pb.CompleteWorkResponse, error) {
	reply := &pb.CompleteWorkResponse{}
	return reply, r.post(ctx, "/v1/work:complete", in, reply)
}
