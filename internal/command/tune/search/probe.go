package search

import "gonum.org/v1/gonum/floats"

// A model can be sure, and wrong, of a value that it has never seen near the fastest point. So some
// points are probes: the fastest point with one parameter moved a little, whatever is predicted.
const (
	probeAfter = 20  // results; until then the fastest point changes too often
	probeEvery = 4   // points
	probeReach = 2   // values to either side
	triedNear  = 0.5 // the likeness, summed over the points with a value, at which it counts as tried
)

// bestProbe returns the index of the untried step from leader whose effect is least certain, or -1.
// Steps in idle parameters come last, since they are known to have no effect.
func (m *model) bestProbe(leader []int, candidates []candidate) int {
	solved := m.solve(m.covariances(leader))
	best, most := -1, 0.0
	for i, c := range candidates {
		if param := stepped(leader, c.point); param < 0 || m.hasTried(c.point, param) {
			continue
		}
		shared := m.covariance(leader, c.point) - floats.Dot(solved, c.solved)
		if variance := unexplained(solved) + unexplained(c.solved) - 2*shared; variance > most {
			best, most = i, variance
		}
	}
	return best
}

// hasTried says whether point's value of a parameter has been tried in points much like it.
func (m *model) hasTried(point []int, param int) bool {
	sum := 0.0
	for _, other := range m.points {
		if other[param] == point[param] {
			sum += m.likeness(point, other)
		}
	}
	return sum > triedNear
}

// stepped returns the one parameter in which point is a short step from leader, or -1.
func stepped(leader, point []int) int {
	param := -1
	for i, value := range point {
		if value == leader[i] {
			continue
		}
		if param >= 0 || max(value-leader[i], leader[i]-value) > probeReach {
			return -1
		}
		param = i
	}
	return param
}
