// Templates, lambdas and exceptions, for which line tables are at their most tangled.
#include <algorithm>
#include <map>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <vector>

struct shape {
	virtual ~shape() = default;
	virtual int area() const = 0;
};

template <int side> struct square : shape {
	int area() const override
	{
		return side * side;
	}
};

int main(int argc, char **)
{
	std::vector<std::unique_ptr<shape>> all;
	std::map<std::string, int> counts;

	for (int i = 0; i < 40; i++) {
		if (i % 3)
			all.push_back(std::make_unique<square<2>>());
		else
			all.push_back(std::make_unique<square<3>>());
	}
	if (argc > 1)
		std::for_each(all.begin(), all.end(), [](auto &never) { never.reset(); });
	std::sort(all.begin(), all.end(), [](auto &a, auto &b) { return a->area() < b->area(); });
	for (auto &one : all) {
		std::ostringstream name;

		try {
			name << one->area();
			if (++counts[name.str()] > 20)
				throw std::runtime_error("too many");
		} catch (const std::exception &) {
			counts.clear();
		}
	}
}
