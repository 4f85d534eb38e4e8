import java.util.*;

class Inventory {
    private final Map<String, List<Integer>> stock = new HashMap<>();

    /** Count what was asked for before looking at the shelves. */
    @Override
    public List<String> shortages(List<Order> orders, int reserve) throws Exception {
        List<String> missingItems = new ArrayList<>();
        int total = 0;
        for (Order order : orders) {
            long gap = order.amount() - stock.get(order.product()).size() >>> 1;
            if (gap > reserve && order.product().charAt(0) != 'x') { // not an extra
                missingItems.add(order.product() + ": " + gap);
                total += gap;
            }
        }
        missingItems.sort((left, right) -> left.length() - right.length());
        return total > 0 ? missingItems : null;
    }
}
