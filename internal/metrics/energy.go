package metrics

// Power holds the assumptions that turn device time into energy and emissions. Nothing is metered.
type Power struct {
	CPUWatts    float64 `json:"cpu_watts" min:"0" doc:"rated power behind a stage on the CPU"`
	GPUWatts    float64 `json:"gpu_watts" min:"0" doc:"rated power of the GPU: 350 for an L40S, 700 for an H100"`
	Utilisation float64 `json:"utilisation" min:"0" max:"1" doc:"share of the rated power that is drawn"`
	PUE         float64 `json:"pue" min:"1" doc:"the data centre's total power over its computers'"`
	Intensity   float64 `json:"kg_per_kwh" min:"0" doc:"the grid's CO2e: 0.436 for the world, 0.112 for Switzerland"`
}

// UsualPower is the paper's assumptions, and a desktop processor.
var UsualPower = Power{CPUWatts: 65, GPUWatts: 350, Utilisation: 0.8, PUE: 1.3, Intensity: 0.436}

// Energy returns the estimates for some seconds of work on each device.
func (p Power) Energy(cpuSeconds, gpuSeconds float64) Figures {
	ratedJoules := cpuSeconds*p.CPUWatts + gpuSeconds*p.GPUWatts
	ratedKWh := ratedJoules / 3600 / 1000
	kWh := ratedKWh * p.Utilisation * p.PUE
	return Figures{
		"cpu_seconds": cpuSeconds,
		"gpu_seconds": gpuSeconds,
		"kwh":         kWh,
		"co2_kg":      kWh * p.Intensity,
	}
}
