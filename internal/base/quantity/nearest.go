package quantity

import "strings"

// Nearest returns the names that are fewest edits away from what was typed, if any is near.
func Nearest(typed string, names []string) (best []string) {
	typed = strings.ToLower(typed)
	least := min(2, len(typed)/2) // two edits turn any short word into any other
	for _, name := range names {
		distance := editDistance(typed, name)
		if strings.HasPrefix(name, typed) {
			distance = min(distance, 1, least)
		}
		if distance < least {
			best, least = nil, distance
		}
		if distance == least {
			best = append(best, name)
		}
	}
	return best
}

// editDistance counts the letters added, dropped, changed or swapped between two words.
func editDistance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-2][j-2])
			default:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-1][j-1])
			}
		}
	}
	return d[len(a)][len(b)]
}
