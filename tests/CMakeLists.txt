add_subdirectory(guests)
add_executable(check-answers tools/check_answers.c)
