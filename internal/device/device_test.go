package device_test

import (
	"path/filepath"
	"testing"

	"github.com/ldfpg/ldfpg/internal/device"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestADeviceThatIsMissingIsAnErrorWithARemedy(t *testing.T) {
	t.Setenv("LDFPG_PJRT_PLUGIN", filepath.Join(t.TempDir(), "absent.so"))
	_, err := device.Resolve(device.XLA)
	Refused(t, err, "device xla cannot be used", "--device cpu")
	_, err = device.Resolve("tpu")
	Refused(t, err, "auto, cpu, cuda, xla")
	Equal(t, "auto never chooses xla", Must(device.Resolve(device.Auto))(t) != device.XLA, true)
}
