// Like stacks.c, for C++ exceptions: through a destructor and recursion, and thrown again.
#define FUNCTION extern "C" __attribute__((noipa))
#define CALL(call) (call, ({ __asm__ volatile(""); }))

FUNCTION void probe()
{
	__asm__ volatile("");
}

struct Guard {
	~Guard()
	{
		CALL(probe());
	}
};

FUNCTION void thrower(int depth)
{
	if (!depth)
		throw 1;
	if (depth > 0)
		CALL(thrower(depth - 1));
}

FUNCTION void guarded()
{
	Guard guard;
	CALL(thrower(3));
}

FUNCTION void rethrower()
{
	try {
		CALL(guarded());
	} catch (...) {
		CALL(probe());
		throw;
	}
}

int main()
{
	for (int i = 0; i < 20; i++) {
		try {
			CALL(rethrower());
		} catch (int) {
			CALL(probe());
		}
	}
}
