package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// EncodeList writes records as one array. The unreadable files follow them, so that whoever reads
// it still learns what is missing.
func EncodeList(w io.Writer, records []*Record, unreadable []Unreadable) error {
	var items List[any]
	for _, r := range records {
		items = append(items, r)
	}
	for _, u := range unreadable {
		items = append(items, u)
	}
	return WriteJSON(w, items)
}

// decodeList reads what EncodeList writes. It keeps the records that come before a cut.
func decodeList(file string, data []byte) (records []*Record, unreadable []Unreadable) {
	const maxNamed = 5 // bad items that each get a line; the rest are counted
	bad := 0
	decoder := json.NewDecoder(bytes.NewReader(data))
	_, err := decoder.Token()
	for i := 1; err == nil && decoder.More(); i++ {
		var item json.RawMessage
		err = decoder.Decode(&item)
		if err != nil {
			break
		}
		r, refusal := decode(item)
		if refusal == nil {
			records = append(records, r)
			continue
		}
		var u Unreadable
		if json.Unmarshal(item, &u) != nil || u.Cause == "" {
			bad++
			if bad > maxNamed {
				continue
			}
			u = Unreadable{fmt.Sprintf("%s, item %d", file, i), refusal.Error()}
		}
		unreadable = append(unreadable, u)
	}
	if bad > maxNamed {
		unreadable = append(unreadable, Unreadable{file, fmt.Sprintf("%d more items cannot be read; %s", bad-maxNamed, saveRemedy)})
	}
	if err == nil {
		_, err = decoder.Token()
	}
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		err = errCut
	case err != nil:
		err = fmt.Errorf("the list is not valid JSON: %w; %s", err, damageRemedy)
	case len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0:
		err = errors.New("other text follows the list; keep one list in a file, and nothing else")
	case len(records)+len(unreadable) == 0:
		err = errors.New("the list is empty; " + saveRemedy)
	default:
		return records, unreadable
	}
	return records, append(unreadable, Unreadable{file, err.Error()})
}
