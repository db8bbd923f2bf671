// Functions that share a name. Each is called a number of times that no other is.
static volatile int sink;

#define KEPT __attribute__((noipa))

namespace app
{
__attribute__((cold)) KEPT void complain()
{
	sink = 0;
}

KEPT void parse(int round)
{
	if (round == 2) {
		complain();
		sink = 7;
	}
	sink = sink + round;
}

KEPT void parse(double)
{
	sink = 1;
}

// Only one of these two runs.
KEPT void load(int, const char *)
{
	sink = 2;
}

KEPT void load(long)
{
	sink = 3;
}

// The optimizer leaves only a clone of this, for the one value that it is given.
static __attribute__((noinline)) void scale(int factor)
{
	sink = sink * factor;
}

struct Token {
	KEPT virtual ~Token()
	{
		sink = 4;
	}
};
} // namespace app

int main()
{
	for (int round = 0; round < 3; round++)
		app::parse(round);
	for (int round = 0; round < 5; round++)
		app::parse(0.5);
	app::load(1, "");
	app::scale(3);

	app::Token *volatile token = new app::Token;
	delete token;
}
