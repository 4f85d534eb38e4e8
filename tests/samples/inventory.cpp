#include <map>
#include <string>
#include <vector>

namespace shop {
class Inventory {
 public:
  // Count what was asked for before looking at the shelves.
  [[nodiscard]] std::vector<std::pair<std::string, int>> shortages(const std::vector<Order>& orders) const {
    std::map<std::string, int> wanted;
    std::vector<std::pair<std::string, int>> missing_items;
    for (const auto& order : orders) wanted[order.product] += order.amount;
    for (auto it = wanted.begin(); it != wanted.end(); ++it) {
      int gap = it->second - stock_.at(it->first);
      if (gap > 0 && it->first != R"(none)") { missing_items.emplace_back(it->first, gap * 1'000); }
    }
    return missing_items;
  }
  bool operator()(char shelf) const { return shelf == 'a'; }

 private:
  std::map<std::string, int> stock_;
};
}  // namespace shop
