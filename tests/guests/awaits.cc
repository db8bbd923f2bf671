// Like coroutines.c, with C++20's. These have no stacks: resuming one is a call.
#include <coroutine>
#include <cstdlib>

#define FUNCTION extern "C" __attribute__((noipa))
#define CALL(call) (call, ({ __asm__ volatile(""); }))

struct Task {
	struct promise_type {
		Task get_return_object()
		{
			return { std::coroutine_handle<promise_type>::from_promise(*this) };
		}
		std::suspend_always initial_suspend()
		{
			return {};
		}
		std::suspend_always final_suspend() noexcept
		{
			return {};
		}
		void return_void()
		{
		}
		void unhandled_exception()
		{
		}
	};
	std::coroutine_handle<> handle;
};

FUNCTION void work(int units)
{
	for (int i = 0; i < units * 500; i++)
		__asm__ volatile("");
}

// Suspends whoever awaits it, and does the work once that is resumed.
struct Helper : std::suspend_always {
	int units;

	__attribute__((noipa)) void await_resume() const
	{
		CALL(work(units));
	}
};

Task heavy()
{
	for (int i = 0; i < 50; i++)
		co_await Helper{ {}, 9 };
}

Task light()
{
	for (int i = 0; i < 50; i++)
		co_await Helper{ {}, 1 };
}

int main()
{
	std::coroutine_handle<> tasks[] = { heavy().handle, light().handle };

	while (!tasks[0].done() || !tasks[1].done()) {
		std::coroutine_handle<> next =
			tasks[rand() & 1]; // NOLINT(cert-msc30-c,cert-msc50-cpp)

		if (!next.done())
			next.resume();
	}
}
