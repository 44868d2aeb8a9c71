package geom

import "gonum.org/v1/gonum/mat"

// Motion is a rotation, given by its rows, followed by a translation.
type Motion struct {
	Rotation    [3]Vec
	Translation Vec
}

// Kabsch returns the motion, without reflection, that brings mobile closest to target.
// Coordinates must be finite.
func Kabsch[T Float](mobile, target []T) Motion {
	from, to := Centroid(mobile), Centroid(target)
	// The sums are taken about the centroids, which keeps their precision far from the origin.
	var centred Moments
	for i := range len(mobile) / 3 {
		centred.Add(At(mobile, i).Sub(from), At(target, i).Sub(to))
	}
	m := Motion{Rotation: centred.Fit().Rotation}
	m.Translation = to.Sub(m.Apply(from))
	return m
}

// Moments are the sums over pairs of points that their best superposition depends on.
type Moments struct {
	weight   float64
	from, to Vec
	products [3]Vec // the rows of the sum of from·toᵀ
}

// Add counts a point that is to be brought to another.
func (s *Moments) Add(from, to Vec) {
	s.weight++
	s.from = s.from.Add(from)
	s.to = s.to.Add(to)
	s.products[0] = s.products[0].Add(to.Scale(from.X))
	s.products[1] = s.products[1].Add(to.Scale(from.Y))
	s.products[2] = s.products[2].Add(to.Scale(from.Z))
}

// Merge counts the pairs of other, with a weight.
func (s *Moments) Merge(other *Moments, weight float64) {
	s.weight += weight * other.weight
	s.from = s.from.Add(other.from.Scale(weight))
	s.to = s.to.Add(other.to.Scale(weight))
	for i := range s.products {
		s.products[i] = s.products[i].Add(other.products[i].Scale(weight))
	}
}

// Fit returns the best motion without reflection.
func (s *Moments) Fit() Motion {
	fromCentre := s.from.Scale(1 / s.weight)
	toCentre := s.to.Scale(1 / s.weight)
	var svd mat.SVD
	svd.Factorize(s.covariance(fromCentre), mat.SVDFull)
	var u, v mat.Dense
	svd.UTo(&u)
	svd.VTo(&v)

	// The rotation is V·Uᵀ.
	var m Motion
	fromAxes := rightHandedAxes(&u)
	for k, toAxis := range rightHandedAxes(&v) {
		for row, weight := range [3]float64{toAxis.X, toAxis.Y, toAxis.Z} {
			m.Rotation[row] = m.Rotation[row].Add(fromAxes[k].Scale(weight))
		}
	}
	m.Translation = toCentre.Sub(m.Apply(fromCentre))
	return m
}

// covariance returns the sum of the products, taken about the centres.
func (s *Moments) covariance(fromCentre Vec) *mat.Dense {
	values := make([]float64, 3*3)
	for row, mean := range [3]float64{fromCentre.X, fromCentre.Y, fromCentre.Z} {
		Set(values, row, s.products[row].Sub(s.to.Scale(mean)))
	}
	return mat.NewDense(3, 3, values)
}

// rightHandedAxes returns the first two columns of a matrix, and their cross product in place of
// the third. That rules out a reflection.
func rightHandedAxes(m *mat.Dense) [3]Vec {
	first := Vec{m.At(0, 0), m.At(1, 0), m.At(2, 0)}
	second := Vec{m.At(0, 1), m.At(1, 1), m.At(2, 1)}
	return [3]Vec{first, second, first.Cross(second)}
}

// Apply returns the moved point.
func (m *Motion) Apply(p Vec) Vec {
	return Vec{m.Rotation[0].Dot(p), m.Rotation[1].Dot(p), m.Rotation[2].Dot(p)}.Add(m.Translation)
}

// Move moves a structure in place.
func Move[T Float](x []T, m Motion) {
	// This is Apply written out, because the compiler does not inline it.
	a, b, c := m.Rotation[0], m.Rotation[1], m.Rotation[2]
	shift := m.Translation
	for i := range len(x) / 3 {
		p := At(x, i)
		Set(x, i, Vec{a.Dot(p), b.Dot(p), c.Dot(p)}.Add(shift))
	}
}

// Superpose moves x in place so that its chosen points come closest to the same points of target.
// With none chosen, all count.
func Superpose[T Float](x, target []T, chosen []int) {
	if len(chosen) == 0 {
		Move(x, Kabsch(x, target))
		return
	}
	motion := Kabsch(Select(x, chosen), Select(target, chosen))
	Move(x, motion)
}
