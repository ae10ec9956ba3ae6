// Rpc is a gRPC server and client, on grpc-go, for the end-to-end tests of taps.
//
//	rpc serve ADDR
//	rpc call ADDR NAME
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

func main() {
	if os.Args[1] == "serve" {
		listener, err := net.Listen("tcp", os.Args[2])
		check(err)
		fmt.Println(listener.Addr())
		s := grpc.NewServer()
		pb.RegisterTestServiceServer(s, server{})
		check(s.Serve(listener))
	}
	conn, err := grpc.NewClient(os.Args[2], grpc.WithTransportCredentials(insecure.NewCredentials()))
	check(err)
	call(pb.NewTestServiceClient(conn), os.Args[3])
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func text(body string) *pb.Payload { return &pb.Payload{Body: []byte(body)} }

type server struct {
	pb.UnimplementedTestServiceServer
}

func (server) UnaryCall(ctx context.Context, r *pb.SimpleRequest) (*pb.SimpleResponse, error) {
	if r.Payload == nil {
		return nil, status.Error(codes.NotFound, "no name")
	}
	return &pb.SimpleResponse{Payload: text("hello " + string(r.Payload.Body))}, grpc.SetTrailer(ctx, metadata.Pairs("cost", "7"))
}

func (server) StreamingOutputCall(_ *pb.StreamingOutputCallRequest, stream pb.TestService_StreamingOutputCallServer) error {
	err := stream.Send(&pb.StreamingOutputCallResponse{Payload: text("first")})
	time.Sleep(100 * time.Millisecond)
	return errors.Join(err, stream.Send(&pb.StreamingOutputCallResponse{Payload: text("second")}))
}

func (server) FullDuplexCall(stream pb.TestService_FullDuplexCallServer) error {
	for {
		r, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = stream.Send(&pb.StreamingOutputCallResponse{Payload: text("re: " + string(r.Payload.Body))})
		}
		if err != nil {
			return err
		}
	}
}

// call makes a call of each kind, and prints the answers.
func call(client pb.TestServiceClient, name string) {
	ctx := metadata.AppendToOutgoingContext(context.Background(), "authorization", "Bearer "+os.Getenv("TOKEN"))
	var trailer metadata.MD
	answer, err := client.UnaryCall(ctx, &pb.SimpleRequest{Payload: text(name)}, grpc.Trailer(&trailer))
	check(err)
	fmt.Println(string(answer.Payload.Body), trailer["cost"])
	_, err = client.UnaryCall(ctx, &pb.SimpleRequest{})
	fmt.Println(status.Code(err), status.Convert(err).Message())

	hear := func(stream grpc.ServerStreamingClient[pb.StreamingOutputCallResponse]) {
		if answer, err := stream.Recv(); errors.Is(err, io.EOF) {
			fmt.Println("end")
		} else {
			check(err)
			fmt.Println(string(answer.Payload.Body))
		}
	}
	stream, err := client.StreamingOutputCall(ctx, &pb.StreamingOutputCallRequest{})
	check(err)
	for range 3 {
		hear(stream)
	}
	duplex, err := client.FullDuplexCall(ctx)
	check(err)
	for _, word := range []string{"one", "two" + os.Getenv("MORE")} {
		check(duplex.Send(&pb.StreamingOutputCallRequest{Payload: text(word)}))
		hear(duplex)
	}
	check(duplex.CloseSend())
	hear(duplex)
}
