/* Copies a name into a buffer that is too small for it. Build it without a stack protector. */
#include <string.h>

static void greet(const char *given)
{
	char name[16];

	strcpy(name, given); // NOLINT(clang-analyzer-security.insecureAPI.strcpy)
}

static void handle(const char *request)
{
	greet(request + strlen("HELLO "));
}

int main(void)
{
	handle("HELLO AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA");
	return 0;
}
