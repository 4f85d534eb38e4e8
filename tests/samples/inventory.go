package shop

import "fmt"

type Inventory struct {
	stock map[string]int
}

// Shortages counts what was asked for before looking at the shelves.
func (inv *Inventory) Shortages(orders []Order, reserve int) ([]string, error) {
	wanted := make(map[string]int)
	var missingItems []string
	for _, order := range orders {
		wanted[order.Product] += order.Amount
	}
	for product, amount := range wanted {
		if gap := amount-inv.stock[product]; gap > reserve {
			missingItems = append(missingItems, fmt.Sprintf(`%s: %d`, product, gap))
		} else if product[0] == 'x' { /* an extra */
			return nil, fmt.Errorf("unknown %q", product)
		}
	}
	return missingItems, nil
}
