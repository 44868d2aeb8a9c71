package train

// pointIsDue gives a curve between about 10 and 200 points, whatever the training's length.
func (l *loop) pointIsDue() bool {
	const fewestPoints, mostPoints, usualInterval = 10, 200, 100
	interval := min(usualInterval, l.Steps/fewestPoints)
	interval = max(1, interval, l.Steps/mostPoints)
	return l.Step%interval == 0 || l.Step == l.Steps
}

// lastPoint returns the update of the curve's last point.
func (l *loop) lastPoint() int {
	if len(l.Curve) == 0 {
		return 0
	}
	return l.Curve[len(l.Curve)-1].Step
}

// meanLoss is the training loss since the curve's last point.
func (l *loop) meanLoss() float64 { return l.LossSum / float64(l.Step-l.lastPoint()) }

func (l *loop) addPoint() error {
	heldOut, err := l.heldOutLoss()
	if err != nil {
		return err
	}
	l.Curve = append(l.Curve, Point{Step: l.Step, Train: l.meanLoss(), HeldOut: heldOut})
	l.LossSum = 0
	return nil
}

// heldOutLoss takes the same rows and the same noise each time, so that its changes are the model's.
func (l *loop) heldOutLoss() (float64, error) {
	const mostBatches = 6
	size := l.schedule.Batch
	batches := min(mostBatches, (len(l.HeldOut)+size-1)/size)
	rows := Spread(l.HeldOut, batches*size)
	sum := 0.0
	for i := range batches {
		inputs, err := l.Batch(rows[i*size:][:size], Random(0, "held out", i))
		if err != nil {
			return 0, err
		}
		loss, err := l.loss(l.evaluate, inputs)
		if err != nil {
			return 0, err
		}
		sum += loss
	}
	return sum / float64(batches), nil
}
