package train_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"

	"github.com/ldfpg/ldfpg/train"
)

// laptop is a host that keeps no checkpoints. In a step, the *step.Job is the host.
type laptop struct{}

func (laptop) Device() string                                    { return "cpu" }
func (laptop) Share() float64                                    { return 1 }
func (laptop) Training(int, int, float64)                        {}
func (laptop) LoadCheckpoint(context.Context) ([]byte, error)    { return nil, nil }
func (laptop) SaveCheckpoint(context.Context, int, []byte) error { return nil }
func (laptop) Keep(context.Context, int, []byte) error           { return nil }
func (laptop) Recall(context.Context, int) ([]byte, error)       { return nil, nil }

// This learns the slope of y = 3x, and then uses it.
func ExampleRun() {
	predict := func(n train.Net, x *graph.Node) *graph.Node {
		return graph.Mul(x, n.Param("slope", train.Fill(0), 1))
	}
	task := train.Task{
		Train:   []int{1, 2, 3, 4},
		HeldOut: []int{5},
		Batch: func(rows []int, _ *rand.Rand) ([]*tensors.Tensor, error) {
			var x, y []float32
			for _, row := range rows {
				x = append(x, float32(row))
				y = append(y, 3*float32(row))
			}
			return []*tensors.Tensor{tensors.FromValue(x), tensors.FromValue(y)}, nil
		},
		Loss: func(n train.Net, batch []*graph.Node) *graph.Node {
			x, y := batch[0], batch[1]
			return graph.ReduceAllMean(graph.Square(graph.Sub(predict(n, x), y)))
		},
	}
	result, err := train.Run(context.Background(), laptop{}, train.Defaults(300, 4, 0.1), task)
	if err != nil {
		log.Fatal(err)
	}

	trained, err := train.Open("cpu", result.Weights)
	if err != nil {
		log.Fatal(err)
	}
	defer trained.Close()
	program := trained.Compile(func(n train.Net, x []*graph.Node) []*graph.Node {
		return []*graph.Node{predict(n, x[0])}
	})
	y, err := program.Floats(tensors.FromValue([]float32{10, 20}))
	if err != nil {
		log.Panic(err)
	}
	fmt.Printf("%.1f\n", y)
	// Output: [30.0 60.0]
}

func ExampleWeights_Part() {
	decoder := train.NewWeights()
	decoder.Set("bias", []float32{1, 2}, 2)
	whole := train.NewWeights()
	whole.Add("decoder/", decoder)

	file, err := whole.Encode()
	if err != nil {
		log.Fatal(err)
	}
	loaded, err := train.Decode(file)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(loaded.Part("decoder/").Floats("bias"))
	// Output: [1 2] <nil>
}

func ExampleSpread() {
	fmt.Println(train.Spread([]int{10, 11, 12, 13, 14, 15}, 3))
	// Output: [10 12 14]
}
