package interop

import (
	"testing"

	"github.com/ldfpg/ldfpg/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
