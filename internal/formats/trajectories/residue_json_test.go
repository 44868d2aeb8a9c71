package trajectories

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/ldfpg/ldfpg/internal/formats/codec"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestResidueJSONFramesAreWholeAcrossBlocks(t *testing.T) {
	const frames = 7
	var small, large []string // the frames of a residue of one atom, and of one of two
	for f := range frames {
		small = append(small, fmt.Sprintf("[[%d,1,2]]", f))
		large = append(large, fmt.Sprintf("[[3,%d,4],[5,6,%d]]", f, f))
	}
	text := fmt.Sprintf(`{"10": {%q: [%s]}, "2": {%q: [%s]}}`,
		jsonCoordinates, strings.Join(large, ","), jsonCoordinates, strings.Join(small, ","))
	in := bufio.NewReader(strings.NewReader(text))
	decoder := Must(NewResidueJSONDecoder(in))(t).(*residueJSONDecoder)
	defer decoder.Close()
	decoder.blockFrames = 3

	var frame codec.Frame
	for i := range frames {
		OK(t, decoder.Next(&frame))
		f := float32(i)
		Equal(t, fmt.Sprint("frame ", i), frame.XYZ, []float32{f, 1, 2, 3, f, 4, 5, 6, f})
	}
	Refused(t, decoder.Next(&frame), io.EOF.Error())
}
