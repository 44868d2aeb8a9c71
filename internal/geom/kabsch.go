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
	var about Moments // the centroids, for precision far from the origin
	for i := range len(mobile) / 3 {
		about.Add(At(mobile, i).Sub(from), At(target, i).Sub(to))
	}
	m := Motion{Rotation: about.Fit().Rotation}
	m.Translation = to.Sub(m.Apply(from))
	return m
}

// Moments are the sums over pairs of points that their best superposition depends on.
type Moments struct {
	weight   float64
	from, to Vec
	products [3]Vec
}

// Add counts a point that is to be brought to another.
func (s *Moments) Add(from, to Vec) {
	p := &s.products
	s.weight, s.from, s.to = s.weight+1, s.from.Add(from), s.to.Add(to)
	p[0], p[1], p[2] = p[0].Add(to.Scale(from.X)), p[1].Add(to.Scale(from.Y)), p[2].Add(to.Scale(from.Z))
}

// Merge counts the pairs of other, with a weight.
func (s *Moments) Merge(other *Moments, weight float64) {
	s.weight, s.from, s.to = s.weight+weight*other.weight, s.from.Add(other.from.Scale(weight)), s.to.Add(other.to.Scale(weight))
	for i := range s.products {
		s.products[i] = s.products[i].Add(other.products[i].Scale(weight))
	}
}

// Fit returns the best motion without reflection.
func (s *Moments) Fit() Motion {
	from, to := s.from.Scale(1/s.weight), s.to.Scale(1/s.weight)
	a, b, c := s.products[0].Sub(s.to.Scale(from.X)), s.products[1].Sub(s.to.Scale(from.Y)), s.products[2].Sub(s.to.Scale(from.Z))
	var svd mat.SVD
	svd.Factorize(mat.NewDense(3, 3, []float64{a.X, a.Y, a.Z, b.X, b.Y, b.Z, c.X, c.Y, c.Z}), mat.SVDFull)
	var u, v mat.Dense
	svd.UTo(&u)
	svd.VTo(&v)

	// Taking each third axis as the cross product of the first two rules out a reflection.
	axes := func(m *mat.Dense) [3]Vec {
		first, second := At(mat.Col(nil, 0, m), 0), At(mat.Col(nil, 1, m), 0)
		return [3]Vec{first, second, first.Cross(second)}
	}
	var m Motion
	source := axes(&u)
	for k, axis := range axes(&v) {
		for row, weight := range [3]float64{axis.X, axis.Y, axis.Z} {
			m.Rotation[row] = m.Rotation[row].Add(source[k].Scale(weight))
		}
	}
	m.Translation = to.Sub(m.Apply(from))
	return m
}

// Apply returns the moved point.
func (m *Motion) Apply(p Vec) Vec {
	return Vec{m.Rotation[0].Dot(p), m.Rotation[1].Dot(p), m.Rotation[2].Dot(p)}.Add(m.Translation)
}

// Move moves a structure in place.
func Move[T Float](x []T, m Motion) {
	a, b, c, shift := m.Rotation[0], m.Rotation[1], m.Rotation[2], m.Translation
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
	Move(x, Kabsch(Select(x, chosen), Select(target, chosen)))
}
