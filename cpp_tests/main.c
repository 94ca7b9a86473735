/* Runs the suite of C++ tests that its argument names. */
int run_suite(const char* name);

int main(int argc, char** argv) { return argc == 2 ? run_suite(argv[1]) : 2; }
