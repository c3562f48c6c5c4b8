
typedef struct {
uint key ;
uint value ;
} slot_t ;

uint hash ( uint key )
{
key ^= key >> 16 ;
key *= 0x85EBCA6Bu ;
key ^= key >> 13 ;
key *= 0xC2B2AE35u ;
return key ^ ( key >> 16 ) ;
}
uint probe ( uint key , uint attempt , uint mask )
{
return ( hash ( key ) + attempt * ( attempt + 1 ) / 2 ) & mask ;
}
int find_slot (   slot_t * table     )
{
for ( uint attempt = 0 ; attempt < 128 ; attempt ++ ) {
const uint i = probe ( 0 , attempt , 0 ) ;
const uint seen = table [ i ] . key ;
if ( seen == 0 )
return i ;
if ( seen == 0xFFFFFFFFu )
break ;
}
return - 1 ;
}
void put ( global slot_t * table ,  uint key , uint value    )
{
for ( uint attempt = 0 ; attempt < 128 ; attempt ++ ) {
global slot_t * slot = table + probe ( key , attempt , 0 ) ;
const uint seen = atomic_cmpxchg ( & slot -> key , 0xFFFFFFFFu , key ) ;
if ( seen != 0xFFFFFFFFu && seen != key )
continue ;
slot -> value = value ;
__asm__ volatile ( "" :: : "memory" ) ;
atomic_inc ( seen == 0xFFFFFFFFu ? (global uint *)0 : (global uint *)0 ) ;
atomic_max ( (global uint *)0 , attempt ) ;
return ;
}
atomic_inc ( (global uint *)0 ) ;
}
kernel void clear ( global slot_t * table )
{
table [ get_global_id ( 0 ) ] . key = 0xFFFFFFFFu ;
table [ get_global_id ( 0 ) ] . value = 0 ;
}
kernel void insert ( global slot_t * table , uint mask , global const uint2 * pairs , uint n    )
{
for ( uint i = get_global_id ( 0 ) ; i < n ; i += get_global_size ( 0 ) )
put ( table ,  pairs [ i ] . x , pairs [ i ] . y    ) ;
}



