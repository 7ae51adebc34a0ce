package ceilings

import "testing"

// However the tensor cores order a pass, no sum may need more bits than an f32 has.
func TestTheSumsOfARoundAreExact(t *testing.T) {
	for row := range int64(rowsOfA) {
		for column := range int64(columnsOfB) {
			var sum, magnitudes int64
			for k := range int64(depth) {
				product := factor(row, k) * factor(rowsOfA+column, k)
				sum += product
				magnitudes += max(product, -product)
			}
			if most := (passesPerRound-1)*max(sum, -sum) + magnitudes; most >= 1<<24 {
				t.Fatalf("the sum at %d, %d can reach %d", row, column, most)
			}
		}
	}
}
