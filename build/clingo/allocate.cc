// clingo makes millions of small objects. Where the program has mimalloc, they come from there.

#include <cstdlib>
#include <new>

extern "C" __attribute__((weak)) void *mi_malloc(std::size_t size);
extern "C" __attribute__((weak)) void mi_free(void *block);

void *operator new(std::size_t size, std::nothrow_t const &) noexcept {
    return mi_malloc ? mi_malloc(size) : std::malloc(size ? size : 1);
}

void *operator new(std::size_t size) {
    void *block = operator new(size, std::nothrow);
    return block ? block : throw std::bad_alloc();
}

void operator delete(void *block) noexcept {
    mi_malloc ? mi_free(block) : std::free(block);
}

void operator delete(void *block, std::size_t) noexcept {
    operator delete(block);
}
